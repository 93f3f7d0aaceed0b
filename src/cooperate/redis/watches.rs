//! The keys that each task has watched. phpredis connects again by itself, and the server would then run `EXEC` unguarded.

use std::cell::{Cell, RefCell};

use foldhash::HashMap;

use super::sharing::{REDIS, REDIS_EXCEPTION, Stream};
use crate::runtime::{Attachment, Runtime};
use crate::zend::{Class, Result, Shared, Value, exception, request_local, wrap::WrappedCall};

static WEAK_REFERENCE: Class = Class::named("WeakReference");

const MULTI: i64 = 1;
const PIPELINE: i64 = 2;

/// One task's, on one client.
pub struct Watch {
    /// A later client may have the same address.
    client: Value,
    keys: HashMap<Vec<u8>, Option<Stream>>,
    /// `MULTI` is waiting in a pipeline.
    is_queued: bool,
}

/// By the id of the task, and then by the client's address.
#[derive(Default)]
struct Watches(RefCell<HashMap<u64, HashMap<usize, Watch>>>);
request_local!(Watches);

/// Forgets a task's watches when it ends.
struct Watcher(u64, Cell<bool>);

impl Attachment for Watcher {
    fn follows_switches(&self) -> bool {
        false
    }

    fn ended(&self) {
        self.1.set(true);
        drop(Watches::with(|all| all.0.borrow_mut().remove(&self.0)));
    }

    fn is_spent(&self) -> bool {
        self.1.get()
    }
}

/// The main script's are left, and the sweep is too late for their objects.
pub fn end_request() {
    Watches::with_existing(|all| all.0.take());
}

fn task_id() -> u64 {
    Runtime::with(Runtime::current_id)
}

pub fn take(client: &Value) -> Option<Watch> {
    let watch = Watches::with_existing(|all| all.0.borrow_mut().get_mut(&task_id())?.remove(&client.address()))??;
    let is_current = exception::set_aside(|| {
        exception::ignore(watch.client.call_method("get", &[])).is_some_and(|known| known.is_object())
    });
    is_current.then_some(watch)
}

/// Whether any task may have one.
pub fn exists(client: &Value) -> bool {
    Watches::with_existing(|all| all.0.borrow().values().any(|own| own.contains_key(&client.address()))) == Some(true)
}

/// Takes that of every task away.
pub fn forget(client: &Value) {
    let take_all = |all: &Watches| -> Vec<_> {
        all.0.borrow_mut().values_mut().filter_map(|own| own.remove(&client.address())).collect()
    };
    drop(Watches::with_existing(take_all));
}

pub fn put(client: &Value, watch: Watch) {
    let id = task_id();
    if !Watches::with(|all| all.0.borrow().contains_key(&id)) {
        Runtime::task().attach(Shared::new(Watcher(id, Cell::new(false))).unsize(|inner| inner));
    }
    drop(Watches::with(|all| all.0.borrow_mut().entry(id).or_default().insert(client.address(), watch)));
}

fn mode(client: &Value) -> Option<i64> {
    exception::ignore(REDIS.call_on(client, "getMode", &[]))?.long()
}

/// Runs one of the calls that begin, use or end a watch.
pub fn around(call: &WrappedCall, proceed: impl FnOnce() -> Result<()>) -> Result<()> {
    let (client, name) = (Value::clone(&call.args.this()), call.args.function_name());
    if !client.is_a(&REDIS) {
        return proceed();
    }
    if name == b"watch" {
        return proceed().and_then(|()| if call.result().is_true() { note_keys(call, &client) } else { Ok(()) });
    }
    let Some(mut watch) = take(&client) else { return proceed() };
    let mode = mode(&client);
    let is_transaction = mode == Some(MULTI) || watch.is_queued;
    if name == b"exec" && is_transaction && watch.keys.values().any(|stream| *stream != Stream::of(&client)) {
        REDIS.call_on(&client, "discard", &[])?;
        call.set_result(false);
        // The other commands of a pipeline have not run either, which no result could say.
        return if watch.is_queued {
            Err(REDIS_EXCEPTION.throw("The pipeline was not sent, because its WATCH was lost with the connection"))
        } else {
            Ok(())
        };
    }
    watch.is_queued =
        name == b"multi" && mode == Some(PIPELINE) && call.args.get(0).and_then(|mode| mode.long()) != Some(PIPELINE);
    if name == b"multi" || name != b"unwatch" && !is_transaction {
        put(&client, watch);
    }
    proceed()
}

/// A key that is watched again is safe again.
fn note_keys(call: &WrappedCall, client: &Value) -> Result<()> {
    let new = || {
        WEAK_REFERENCE.call_static("create", std::slice::from_ref(client)).map(|client| Watch {
            client,
            keys: HashMap::default(),
            is_queued: false,
        })
    };
    let (mut watch, stream) = (take(client).map_or_else(new, Ok)?, Stream::of(client));
    let given = (0..call.args.count()).filter_map(|position| call.args.get(position).cloned());
    let keys = given
        .flat_map(|given| if given.is_array() { given.entries().map(|(_, key)| key).collect() } else { vec![given] });
    let text = |key: Value| {
        key.long().map_or_else(|| key.as_bytes().unwrap_or_default().to_vec(), |number| number.to_string().into())
    };
    watch.keys.extend(keys.map(|key| (text(key), stream)));
    put(client, watch);
    Ok(())
}
