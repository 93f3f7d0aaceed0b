//! curl.

use std::cell::RefCell;

use foldhash::HashMap;

use super::{
    busy::User,
    call,
    client::{Act, Client, OnClient},
};
use crate::runtime::{OnInterrupt, Runtime, Task};
use crate::zend::{
    Class, Result, Shared, Value, request_local,
    wrap::{WrappedCall, Wrapper},
};

static EASY: Class = Class::named("CurlHandle");

/// The multi handles that are in `curl_multi_exec()`, each with the addresses of its easy handles.
#[derive(Default)]
struct Transfers(RefCell<Vec<(usize, Vec<usize>)>>);
request_local!(Transfers);

pub(super) fn forget_transfers() {
    Transfers::with_existing(|transfers| transfers.0.take());
}

/// The task that last set an option of each easy handle. None is noted while the main script is alone.
#[derive(Default)]
struct Configurers(RefCell<HashMap<usize, Shared<Task>>>);
request_local!(Configurers);

/// `curl_setopt()` and `curl_setopt_array()`.
pub(super) fn configure(call: &WrappedCall) -> Result<()> {
    if let Some(handle) = call.args.get(0).filter(|handle| handle.is_object()).map(Value::address) {
        let _former = if Runtime::is_in_use() {
            Configurers::with(|all| all.0.borrow_mut().insert(handle, Runtime::task()))
        } else {
            Configurers::with_existing(|all| all.0.borrow_mut().remove(&handle)).flatten()
        };
    }
    OnClient(Act::SetUp, Curl).run(call)
}

/// Whose transfer a handle carries, unless that task has ended. On a shared multi handle, another task may see it finish.
pub fn configurer(handle: &Value) -> Option<Shared<Task>> {
    let task = Configurers::with(|all| all.0.borrow().get(&handle.address()).cloned());
    Some(task.unwrap_or_else(|| Runtime::get().main().clone())).filter(|task| !task.is_done())
}

pub(super) fn forget_configurers() {
    Configurers::with_existing(|all| all.0.take());
}

pub(super) struct Curl;

impl Client for Curl {
    const NAME: &str = "a curl handle";
    const ON_INTERRUPT: OnInterrupt = OnInterrupt::Fail;

    /// A multi handle may be waiting in a callback of one of its easy handles, so while it runs it stands for them.
    fn connection(handle: &Value) -> Option<usize> {
        let own = handle.address();
        let multi = |transfers: &Transfers| Some(transfers.0.borrow().iter().find(|(_, easy)| easy.contains(&own))?.0);
        Transfers::with_existing(multi).flatten().or(Some(own))
    }

    /// PHP checks a handle's files only before a transfer, and another task may close one during it.
    fn proceed(call: &WrappedCall, task: &Task, handle: Option<&Value>) -> Result<()> {
        let name = call.args.function_name();
        let multi = handle.filter(|_| name == b"curl_multi_exec");
        let mut easy =
            multi.map_or_else(|| Vec::from_iter(handle.filter(|_| name == b"curl_exec").cloned()), Value::traced);
        easy.retain(|handle| handle.is_a(&EASY));
        if let Some(multi) = multi {
            Transfers::with(|transfers| {
                transfers.0.borrow_mut().push((multi.address(), easy.iter().map(Value::address).collect()))
            });
        }
        let _files: Vec<_> =
            easy.into_iter().flat_map(|handle| handle.traced()).filter_map(|held| User::of(&held)).collect();
        let ((), outcome) = call::call(task, Self::ON_INTERRUPT, || call.proceed());
        if let Some(multi) = multi {
            Transfers::with(|transfers| {
                let mut transfers = transfers.0.borrow_mut();
                if let Some(own) = transfers.iter().rposition(|(running, _)| *running == multi.address()) {
                    transfers.remove(own);
                }
            });
        }
        outcome
    }
}

/// The handle that is added to a multi handle, which clears its buffer. The call needs the turn of both.
pub(super) struct Added;

impl Client for Added {
    const NAME: &str = Curl::NAME;

    fn handle(call: &WrappedCall) -> Option<Value> {
        call.args.get(1).filter(|handle| handle.is_a(&EASY)).cloned()
    }

    fn connection(handle: &Value) -> Option<usize> {
        Curl::connection(handle)
    }

    fn proceed(call: &WrappedCall, _: &Task, _: Option<&Value>) -> Result<()> {
        OnClient(Act::SetUp, Curl).run(call)
    }
}
