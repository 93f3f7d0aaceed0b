//! curl.

use super::{
    client::{Act, Client, OnClient},
    stream,
};
use crate::runtime::{OnInterrupt, Task};
use crate::zend::{
    Class, Result, Value,
    wrap::{Wrapped, Wrapper},
};

static EASY: Class = Class::named("CurlHandle");

pub(super) struct Curl;

impl Client for Curl {
    const NAME: &str = "a curl handle";
    const ON_INTERRUPT: OnInterrupt = OnInterrupt::Fail;

    /// PHP checks a handle's files only before a transfer, and another task may close one during it.
    fn proceed(call: &Wrapped, task: &Task, handle: Option<&Value>) -> Result<()> {
        let handles = match call.args.function_name() {
            b"curl_exec" => Vec::from_iter(handle.cloned()),
            b"curl_multi_exec" => handle.map(Value::traced).unwrap_or_default(),
            _ => Vec::new(),
        };
        let held = handles.into_iter().filter(|handle| handle.is_a(&EASY)).flat_map(|handle| handle.traced());
        stream::protecting(held, || super::call(task, Self::ON_INTERRUPT, || call.proceed()).1)
    }
}

/// The handle that is added to a multi handle, which clears its buffer. The call needs the turn of both.
pub(super) struct Added;

impl Client for Added {
    const NAME: &str = Curl::NAME;

    fn handle(call: &Wrapped) -> Option<Value> {
        call.args.get(1).filter(|handle| handle.is_a(&EASY)).cloned()
    }

    fn proceed(call: &Wrapped, _: &Task, _: Option<&Value>) -> Result<()> {
        OnClient(Act::SetUp, Curl).run(call)
    }
}
