//! `Async\ClickHouse\Client`, over HTTP and on the one `Async\Pool`.
//!
//! Requests run on tokio's thread and hand over bytes. Rows become PHP values, and PHP values bytes, on the PHP thread.

mod batch;
mod buffer;
mod client;
mod config;
mod connection;
mod decode;
mod dynamic;
mod encode;
mod exceptions;
mod http;
mod insert;
mod moment;
mod parameters;
mod reader;
mod result;
mod settings;
mod sql;
mod tls;
mod types;
mod values;

pub fn end_request() {
    values::Values::end_request();
}

pub fn declare() {
    exceptions::declare();
    connection::CONNECTION.register(|class| class);
    result::declare();
    batch::declare();
    client::declare();
}
