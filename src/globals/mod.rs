//! PHP's global state, kept apart for each task.
//!
//! A task that has state of its own puts it in place when it runs, and takes it away when it parks. Other tasks never come
//! here. What a single call sets, such as the last error, is set aside by the switch itself, in `zend/engine.c`.

mod functions;
mod handlers;
mod isolation;
mod loads;
mod own;
mod polled;
mod services;
mod setters;
mod settings;
mod xml;

pub use functions::{isolate, listen_to_loads, on_exception_handler, wrap_all};
pub use isolation::is_isolated;
pub use own::{declare, end_request, settings_inheritance, with_each_static_state};
pub use services::{add_service_rules, is_written_for_tasks, isolate_services};
