//! The `MULTI` or pipeline that each task has open. phpredis forgets it with its connection, and would then run the rest of
//! its commands at once.

use std::cell::{Cell, RefCell};

use foldhash::{HashMap, HashSet};

use super::{
    sharing::{REDIS, REDIS_EXCEPTION},
    watches,
};
use crate::cooperate::client::is_idle;
use crate::runtime::{Attachment, Runtime};
use crate::zend::{Result, Shared, Value, exception, request_local, wrap::WrappedCall};

/// The address of the client, and the id of the task.
type Key = (usize, u64);

struct OpenMulti {
    key: Key,
    /// The tick at which it began.
    since: u64,
    is_lost: Cell<bool>,
    has_ended: Cell<bool>,
}

#[derive(Default)]
struct OpenMultis {
    open: RefCell<HashMap<Key, Shared<OpenMulti>>>,
    /// The clients that still expect the replies of a lost `MULTI`, and would take those of the next one for them.
    confused: RefCell<HashSet<usize>>,
}

request_local!(OpenMultis);

impl Attachment for OpenMulti {
    fn follows_switches(&self) -> bool {
        false
    }

    /// The code that would have queued the rest has been unwound.
    fn timed_out(&self, since: u64) {
        if self.since > since && self.is_lost.get() {
            self.ended();
        }
    }

    fn ended(&self) {
        if !self.has_ended.replace(true) {
            OpenMultis::with(|all| all.open.borrow_mut().remove(&self.key));
        }
    }

    fn is_spent(&self) -> bool {
        self.has_ended.get()
    }
}

pub fn is_queueing(client: &Value) -> bool {
    exception::set_aside(|| exception::catch(client.call_method("getMode", &[])).is_ok_and(|mode| mode.is_truthy()))
}

pub fn are_any() -> bool {
    OpenMultis::with_existing(|all| !all.open.borrow().is_empty() || !all.confused.borrow().is_empty()) == Some(true)
}

/// The client starts afresh, or a new one has its address.
pub fn forget(client: &Value) {
    let of_client = |all: &OpenMultis| -> Vec<_> {
        all.open.borrow().values().filter(|queue| queue.key.0 == client.address()).cloned().collect()
    };
    OpenMultis::with_existing(of_client).into_iter().flatten().for_each(|queue| queue.ended());
    OpenMultis::with_existing(|all| all.confused.borrow_mut().remove(&client.address()));
}

/// An empty pipeline sends nothing, and its end makes phpredis forget every reply that it expects.
fn forget_lost_replies(client: &Value) -> Result<()> {
    if !OpenMultis::with(|all| all.confused.borrow_mut().remove(&client.address())) {
        return Ok(());
    }
    let watch = watches::take(client);
    let outcome = REDIS.call_on(client, "pipeline", &[]).and_then(|_| REDIS.call_on(client, "discard", &[]));
    watch.into_iter().for_each(|watch| watches::put(client, watch));
    outcome.map(drop).inspect_err(|_| note_lost_replies(client))
}

fn note_lost_replies(client: &Value) {
    if client.is_a(&REDIS) {
        OpenMultis::with(|all| all.confused.borrow_mut().insert(client.address()));
    }
}

fn begin(key: Key) -> Shared<OpenMulti> {
    let runtime = Runtime::get();
    let queue = Shared::new(OpenMulti { key, since: runtime.tick(), is_lost: false.into(), has_ended: false.into() });
    OpenMultis::with(|all| all.open.borrow_mut().insert(key, queue.clone()));
    runtime.current().attach(queue.clone().unsize(|inner| inner));
    queue
}

/// Runs any command. A script without tasks or pools of Redis gets what stock PHP gives.
pub fn around(call: &WrappedCall, is_pooled: bool, proceed: impl FnOnce() -> Result<()>) -> Result<()> {
    let (client, name) = (call.args.this(), call.args.function_name());
    let (begins, ends) = (matches!(name, b"multi" | b"pipeline"), matches!(name, b"exec" | b"discard"));
    if !begins && !are_any() {
        return proceed();
    }
    let key = (client.address(), Runtime::with(Runtime::current_id));
    let mut queue = OpenMultis::with(|all| all.open.borrow().get(&key).cloned());
    if let Some(lost) = queue.take_if(|queue| queue.is_lost.get()) {
        if begins || ends {
            lost.ended();
        }
        if name == b"discard" {
            call.set_result(true);
            return Ok(());
        }
        if !begins && name != b"unwatch" {
            let remedy = "Call discard(), and begin again";
            return Err(REDIS_EXCEPTION.throw(format!("The queued commands were lost with the connection. {remedy}")));
        }
    }
    if begins {
        forget_lost_replies(&client)?;
    }
    let Some(queue) = queue.or_else(|| begins.then(|| begin(key))) else { return proceed() };
    let outcome = proceed();
    // After an interruption, the next call discards whatever is still queued.
    if outcome.is_err() || !is_queueing(&client) {
        let has_failed = exception::check().is_err() && (is_pooled || !is_idle());
        if has_failed && !ends {
            queue.is_lost.set(true);
            note_lost_replies(&client);
        } else {
            queue.ended();
        }
    }
    outcome
}
