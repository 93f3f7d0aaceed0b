//! `RedisArray`. It calls the methods of its `Redis` objects, which yield and take turns by themselves. But after `multi()` it
//! sends every task's commands to one of them, so it needs a turn of its own.

use super::calls::{note_construction, refuse_unknown_sharing};
use crate::cooperate::{
    call::pass_on,
    client::{Act, Client, OnClient},
    session::{self, Session},
};
use crate::runtime::{Runtime, Task};
use crate::zend::{
    Class, Result, Value, exception,
    wrap::{WrappedCall, Wrapper},
};

pub static ARRAY: Class = Class::named("RedisArray");

pub fn array_method(name: &[u8]) -> Option<&'static dyn Wrapper> {
    match name {
        b"_continuum" | b"_distributor" | b"_function" | b"_hosts" | b"_instance" | b"_target" => None,
        b"__construct" => Some(&construct),
        b"discard" | b"unwatch" => Some(&OnClient(Act::Undo, RedisArray)),
        _ => Some(&OnClient(Act::Use, RedisArray)),
    }
}

fn construct(call: &WrappedCall) -> Result<()> {
    note_construction(call)?;
    OnClient(Act::Use, RedisArray).run(call)?;
    exception::check()?;
    // Its clients are made without a call that we see.
    let array = call.args.this();
    let ask =
        |method, arguments: &[Value]| exception::ignore(ARRAY.call_on(&array, method, arguments)).unwrap_or_default();
    if Runtime::is_in_use() || Session::are_any() {
        ask("_hosts", &[]).entries().for_each(|(_, host)| session::note_opened(ask("_instance", &[host]).address()));
    }
    Ok(())
}

struct RedisArray;

impl Client for RedisArray {
    const NAME: &str = "a RedisArray";

    fn is_engaged(_: &Value) -> Option<bool> {
        None
    }

    fn engages(call: &WrappedCall, _: &Value, was_engaged: bool) -> bool {
        match call.args.function_name() {
            b"multi" => was_engaged || call.result().is_object(),
            b"exec" | b"discard" => false,
            _ => was_engaged,
        }
    }

    fn roll_back(array: &Value) -> Result<()> {
        // A connection that has failed has nothing left to undo.
        drop(exception::catch(ARRAY.call_on(array, "discard", &[])));
        Ok(())
    }

    fn proceed(call: &WrappedCall, _: &Task, _: Option<&Value>) -> Result<()> {
        refuse_unknown_sharing(&call.args.this())?;
        pass_on(call)
    }
}
