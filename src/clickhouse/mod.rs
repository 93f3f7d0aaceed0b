//! `Async\ClickHouse\Client`, on ClickHouse's own HTTP client and the one `Async\Pool`.
//!
//! Requests run on tokio's thread and hand over bytes. Rows become PHP values, and PHP values bytes, on the PHP thread.

#![deny(unsafe_code)]

mod batch;
mod client;
mod config;
mod connection;
mod decode;
mod encode;
mod insert;
mod parameters;
mod result;
mod types;
mod values;

use crate::zend::{Class, exception};

static CLICKHOUSE_EXCEPTION: Class = Class::named("Async\\ClickHouse\\ClickHouseException");
static CONNECTION_EXCEPTION: Class = Class::named("Async\\ClickHouse\\ConnectionException");
static SERVER_EXCEPTION: Class = Class::named("Async\\ClickHouse\\ServerException");
static PROTOCOL_EXCEPTION: Class = Class::named("Async\\ClickHouse\\ProtocolException");

pub fn end_request() {
    values::Values::end_request();
}

pub fn declare() {
    CLICKHOUSE_EXCEPTION.declare_subclass(&exception::RUNTIME);
    for class in [&CONNECTION_EXCEPTION, &SERVER_EXCEPTION, &PROTOCOL_EXCEPTION] {
        class.declare_subclass(&CLICKHOUSE_EXCEPTION);
    }
    connection::CONNECTION.register(|class| class);
    result::declare();
    batch::declare();
    client::declare();
}
