//! Registers with PHP, and sends each call to `plain` or `pooled`.

mod construct;
mod extras;
mod methods;
mod objects;
mod registration;

pub use objects::{abandon_connections, leave_kept_to_parent};
pub use registration::{declare, wrap_all};
