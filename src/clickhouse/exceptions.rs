//! The client's exception classes.

use crate::zend::{Class, exception};

pub static CLICKHOUSE_EXCEPTION: Class = Class::named("Async\\ClickHouse\\ClickHouseException");
pub static CONNECTION_EXCEPTION: Class = Class::named("Async\\ClickHouse\\ConnectionException");
pub static SERVER_EXCEPTION: Class = Class::named("Async\\ClickHouse\\ServerException");
pub static PROTOCOL_EXCEPTION: Class = Class::named("Async\\ClickHouse\\ProtocolException");

pub fn declare() {
    CLICKHOUSE_EXCEPTION.declare_subclass(&exception::RUNTIME);
    for class in [&CONNECTION_EXCEPTION, &SERVER_EXCEPTION, &PROTOCOL_EXCEPTION] {
        class.declare_subclass(&CLICKHOUSE_EXCEPTION);
    }
}
