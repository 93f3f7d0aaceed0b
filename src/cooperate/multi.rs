//! `curl_multi_select()`, which waits outside libcurl and without the turn, so that tasks can share a multi handle.

use std::cell::RefCell;

use foldhash::HashMap;
use libc::pollfd;

use super::{
    client::{Act, OnClient},
    curl::Curl,
    preview,
};
use crate::runtime::{Runtime, Task, now, system};
use crate::zend::{
    Result, Shared, Value, engine,
    exception::{self, ERROR},
    ini, request_local,
    wrap::{WrappedCall, Wrapper},
};

type Selector = (Shared<Task>, Vec<pollfd>);

/// The tasks that wait on each multi handle, and what for.
#[derive(Default)]
struct Selectors(RefCell<HashMap<usize, Vec<Selector>>>);
request_local!(Selectors);

fn selectors_of(call: &WrappedCall) -> Option<(Value, Vec<Selector>)> {
    let multi = call.args.get(0).filter(|multi| multi.is_object())?;
    Some((multi.clone(), Selectors::with_existing(|all| all.0.borrow().get(&multi.address()).cloned())??))
}

pub(super) fn select(call: &WrappedCall) -> Result<()> {
    let in_turn = || OnClient(Act::Use, Curl).run(call);
    let Some(runtime) = Runtime::active().filter(|runtime| runtime.can_switch() && ini::yields()) else {
        return in_turn();
    };
    if preview::is_under_way() {
        return in_turn();
    }
    let (outcome, wait) = preview::of(in_turn);
    outcome?;
    let Some((mut wanted, limit)) = wait.filter(|_| call.result().long() == Some(0)) else { return Ok(()) };
    let (task, multi) = (runtime.current(), call.args.value(0).address());
    Selectors::with(|all| all.0.borrow_mut().entry(multi).or_default().push((task.clone(), wanted.clone())));
    let outcome = runtime.watch(&task, &mut wanted, now().saturating_add(limit));
    Selectors::with(|all| {
        let mut all = all.0.borrow_mut();
        let others = all.entry(multi).or_default();
        others.retain(|(other, _)| !other.is(&task));
        if others.is_empty() {
            all.remove(&multi);
        }
    });
    outcome?;
    preview::of(in_turn).0
}

/// `curl_multi_exec()`. Those who wait must look again if it may have served their transfers.
pub(super) fn exec(call: &WrappedCall) -> Result<()> {
    let Some((multi, mut selectors)) = selectors_of(call) else { return OnClient(Act::SetUp, Curl).run(call) };
    let runtime = Runtime::get();
    for (task, wanted) in &mut selectors {
        if system::poll(wanted, 0) > 0 {
            runtime.wake(task);
        }
    }
    let outcome = OnClient(Act::SetUp, Curl).run(call);
    let look = || engine::call_function("curl_multi_select", &[multi, 0.0.into()]).and_then(exception::ignore);
    let (present, _) = exception::set_aside(|| preview::of(look)).1.unwrap_or_default();
    let keys = |all: &[pollfd]| all.iter().map(|one| (one.fd, one.events)).collect::<Vec<_>>();
    for (task, _) in selectors.iter().filter(|(_, wanted)| keys(wanted) != keys(&present)) {
        runtime.wake(task);
    }
    outcome
}

/// `curl_multi_close()`.
pub(super) fn close(call: &WrappedCall) -> Result<()> {
    for (task, _) in selectors_of(call).into_iter().flat_map(|(_, selectors)| selectors) {
        Runtime::get().interrupt(
            &task,
            &ERROR,
            "Another task closed a curl handle while this one was waiting for it".into(),
        );
    }
    OnClient(Act::Close, Curl).run(call)
}
