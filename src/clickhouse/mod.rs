//! `Async\ClickHouse\Client`, over HTTP and on the one `Async\Pool`.
//!
//! Requests run on tokio's thread and hand over bytes. Rows become PHP values, and PHP values bytes, on the PHP thread.

mod batch;
mod binding;
mod buffer;
mod client;
mod config;
mod connection;
mod decode;
mod dynamic;
mod encode;
mod exceptions;
mod http;
mod infer;
mod insert;
mod moment;
mod numbers;
mod parameters;
mod precise;
mod progress;
mod reader;
mod result;
mod settings;
mod sql;
mod tls;
mod totals;
mod types;
mod values;
mod variant;

pub use precise::wrap_methods as wrap_all;

pub fn end_request() {
    values::Values::end_request();
}

pub fn declare() {
    exceptions::declare();
    connection::CONNECTION.register(|class| class);
    precise::declare();
    result::declare();
    batch::declare();
    client::declare();
}
