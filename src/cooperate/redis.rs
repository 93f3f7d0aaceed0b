//! phpredis.

use super::client::Client;
use crate::zend::{Result, Value, exception, wrap::Wrapped};

pub(super) struct Redis;

fn is_queueing(redis: &Value) -> bool {
    exception::catch(redis.call_method("getMode", &[])).is_ok_and(|mode| mode.is_truthy())
}

impl Client for Redis {
    const NAME: &str = "a Redis connection";

    const RECONNECTS: bool = true;

    fn is_engaged(_: &Value) -> Option<bool> {
        None
    }

    fn engages(call: &Wrapped, redis: &Value, was_engaged: bool) -> bool {
        match call.args.function_name() {
            b"watch" => call.result().is_truthy(),
            b"multi" | b"pipeline" | b"exec" | b"discard" | b"unwatch" => is_queueing(redis),
            _ => was_engaged,
        }
    }

    fn roll_back(redis: &Value) -> Result<()> {
        let undo = if is_queueing(redis) { "discard" } else { "unwatch" };
        // A connection that has failed has nothing left to undo.
        drop(exception::catch(redis.call_method(undo, &[])));
        // phpredis 5 reconnects after a failed read without selecting the database again.
        match exception::catch(redis.call_method("getDBNum", &[])).ok().filter(|database| database.long() > Some(0)) {
            Some(database) => redis.call_method("select", &[database]).map(drop),
            None => Ok(()),
        }
    }
}
