//! A task, from its spawning to its outcome.

use std::cell::{Cell, RefCell};

use super::{CANCELLED, Runtime, Wait, join::Join, scope::Scope};
use crate::pool::Nanos;
use crate::zend::{
    Callable, Class, Exception, Result, Room, Shared, Site, Slot, Tracer, Value, WeakObject, engine, exception, fiber,
};

/// How many ended tasks leave their memory to new ones. `malloc` is slow for blocks of this size.
const SPARE_ROOMS: usize = 1024;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Kind {
    Main,
    #[default]
    User,
    /// Work of the extension that must get done: nothing cancels it, and the script waits for it.
    Cleanup,
    /// Work of the extension that ends with the script. Its sleep does not hide a deadlock.
    Daemon,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum State {
    #[default]
    New,
    /// Not started, because too many tasks are.
    Deferred,
    /// Not started, but counted as if it were.
    Admitted,
    Running,
    Parked,
    Ready,
    /// The main script in a process that a task has forked.
    Frozen,
    Done,
}

pub enum Job {
    /// The callable and an array of its arguments.
    Script(Callable, Value),
    Native(Box<dyn FnOnce() -> Result<()>>),
}

/// Something that belongs to one task and must follow what it does.
pub trait Attachment {
    /// Must not run PHP code or wait, and neither must `resumed`.
    fn parked(&self) {}
    fn resumed(&self) {}
    /// A `timeout()` that began at that tick has expired.
    fn timed_out(&self, _since: u64) {}
    /// Runs in the task, shielded, before anyone learns that it has ended.
    fn ended(&self);
    /// Whether it has nothing left to do.
    fn is_spent(&self) -> bool;
}

/// What an interrupted wait does to the foreign call that it is in.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum OnInterrupt {
    /// Shuts the socket down, so that the call fails and its reply reaches nobody.
    #[default]
    Sever,
    /// As `Sever`, but only the caller loses the socket. It stays open in `Call::detached`.
    Detach,
    /// Reports a timeout. For calls that have sent nothing.
    TimeOut,
    /// Reports an error. For libraries that drop the connection themselves.
    Fail,
}

/// A call into another extension during which the task may park.
#[derive(Default)]
pub struct Call {
    /// Only waits made directly from this PHP frame may park. Zero outside such a call.
    pub frame: Cell<usize>,
    pub on_interrupt: Cell<OnInterrupt>,
    pub interrupt: Slot<Exception>,
    pub detached: Slot<std::os::fd::OwnedFd>,
    /// Since when the call has kept other tasks from running. Zero if it has not.
    pub blocked_since: Cell<Nanos>,
    /// The socket of a blocking stream that the call reads or writes.
    pub socket: Cell<usize>,
    /// Where the reactor leaves the events of a socket.
    pub events: Cell<i16>,
    /// The call has begun to connect, so only its C frames know of a socket.
    pub is_connecting: Cell<bool>,
    /// The task is parked in the call itself, not in a callback of it.
    pub is_waiting: Cell<bool>,
    /// After a fatal error, the context that waits for the call to fail.
    pub(super) undertaker: Slot<fiber::Context>,
}

pub(super) enum Raise {
    Exception(Exception),
    New(&'static Class, String),
}

pub struct Task {
    pub id: u64,
    pub kind: Kind,
    pub object: WeakObject,
    /// The object, from `Task::current()` until the task ends, so that it can be the key of a `WeakMap`.
    pub kept: Slot<Value>,
    pub call: Call,
    pub(super) site: Site,
    pub(super) state: Cell<State>,
    pub(super) wait: Cell<Wait>,
    pub(super) context: Slot<fiber::Context>,
    pub(super) job: Slot<Job>,
    error_reporting: i32,
    result: Slot<Value>,
    pub(super) exception: Slot<Exception>,
    observed: Cell<bool>,
    pub(super) awaited: Cell<bool>,
    pub(super) cancelled: Cell<bool>,
    /// `exit()` has reached this task. Destructors and hooks may wait again while it unwinds.
    pub(super) unwinding: Cell<bool>,
    pub(super) raised: Slot<Box<Raise>>,
    /// The scope that it was spawned in, and its place there.
    pub(super) home: Slot<Shared<Scope>>,
    pub(super) place: Cell<usize>,
    /// The innermost scope that it has entered itself.
    pub(super) inner: Slot<Shared<Scope>>,
    pub(super) joins: RefCell<Vec<Shared<Join>>>,
    attachments: RefCell<Vec<Shared<dyn Attachment>>>,
}

impl Task {
    /// Every field is spelled out, because `..Self::default()` would build the task twice and copy it.
    #[inline(always)]
    fn new(id: u64, kind: Kind, site: Site, job: Option<Job>, error_reporting: i32) -> Self {
        Self {
            id,
            kind,
            site,
            job: job.into(),
            error_reporting,
            object: WeakObject::default(),
            kept: Slot::default(),
            call: Call::default(),
            state: Cell::default(),
            wait: Cell::default(),
            context: Slot::default(),
            result: Slot::default(),
            exception: Slot::default(),
            observed: Cell::default(),
            awaited: Cell::default(),
            cancelled: Cell::default(),
            unwinding: Cell::default(),
            raised: Slot::default(),
            home: Slot::default(),
            place: Cell::default(),
            inner: Slot::default(),
            joins: RefCell::default(),
            attachments: RefCell::default(),
        }
    }

    pub(super) fn main(root: Shared<Scope>) -> Self {
        let main = Self::new(0, Kind::Main, Site::default(), None, 0);
        main.state.set(State::Running);
        main.home.set(root);
        main
    }

    #[inline]
    pub fn is_done(&self) -> bool {
        self.state.get() == State::Done
    }

    /// Whether it has ended with an exception or by cancellation.
    #[inline]
    pub(super) fn has_thrown(&self) -> bool {
        self.is_done() && !self.result.is_some()
    }

    /// Hands the outcome of an ended task to someone who awaits it.
    #[inline]
    pub fn observe(&self) -> std::result::Result<Value, Exception> {
        self.result.get().ok_or_else(|| {
            self.observed.set(true);
            if !self.exception.is_some() {
                self.exception.set(CANCELLED.exception(format!("Task #{} was cancelled", self.id)));
            }
            self.exception.get().expect("just set")
        })
    }

    /// A failure that nobody has seen. It counts as seen from now on.
    pub(super) fn take_failure(&self) -> Option<Exception> {
        self.has_unseen_failure().then(|| self.observe().err()).flatten()
    }

    #[inline]
    pub(super) fn has_unseen_failure(&self) -> bool {
        self.exception.is_some() && !self.observed.get()
    }

    /// The `Task` object is gone, so nobody can await this any more.
    #[inline]
    pub fn release_object(task: Shared<Self>) {
        if !task.is_done() {
            return;
        }
        if task.result.is_some() {
            task.result.set(Value::null());
        } else {
            if let (Some(failure), Some(home)) = (task.take_failure(), task.home.get()) {
                Runtime::get().fail(&home, failure);
            }
            task.exception.take();
        }
        if let Some(room) = task.vacate() {
            let mut spare = Runtime::get().spare_rooms.borrow_mut();
            if spare.len() < SPARE_ROOMS {
                spare.push(room);
            }
        }
    }

    /// An unseen failure is not reported: its scope will need it after the collector has been.
    pub fn trace(&self, tracer: &Tracer) {
        if self.is_done() && !self.has_unseen_failure() {
            self.result.peek(|value| tracer.add(value));
            self.exception.peek(|exception| tracer.add(exception.value()));
        }
    }

    pub fn attach(&self, attachment: Shared<dyn Attachment>) {
        let mut attachments = self.attachments.borrow_mut();
        let checked = if attachments.len() == attachments.capacity() { attachments.len() } else { 0 };
        let spent: Vec<_> = attachments.extract_if(..checked, |attachment| attachment.is_spent()).collect();
        attachments.push(attachment);
        drop(attachments);
        drop(spent);
    }

    #[inline]
    pub(super) fn each_attachment(&self, visit: impl Fn(&dyn Attachment)) {
        for index in 0.. {
            let Some(attachment) = self.attachments.borrow().get(index).cloned() else { return };
            visit(&*attachment);
        }
    }

    /// The request is over, and what they hold must go before PHP's objects do.
    pub fn drop_attachments(&self) {
        self.attachments.take();
    }

    /// Says whether there was anything to end.
    #[inline(always)]
    pub(super) fn end_attachments(&self, runtime: &Runtime) -> bool {
        let has_any = !self.attachments.borrow().is_empty();
        if has_any {
            self.end_each_attachment(runtime);
        }
        has_any
    }

    #[inline(never)]
    fn end_each_attachment(&self, runtime: &Runtime) {
        runtime.shield(|| {
            let next = || self.attachments.borrow().last().cloned();
            // An attachment stays on the list while it ends, so that it hears of the waits that this takes.
            while let Some(attachment) = next() {
                exception::set_aside(|| attachment.ended());
                self.attachments.borrow_mut().retain(|other| !other.is(&*attachment));
            }
        });
    }
}

impl Runtime {
    /// The task starts when the caller next waits.
    #[inline(always)]
    pub fn spawn(&self, kind: Kind, job: Job) -> Shared<Task> {
        self.last_id.update(|id| id + 1);
        self.alive.update(|alive| alive + 1);
        let room = self.spare_rooms.borrow_mut().pop().unwrap_or_else(Room::new);
        let (id, site, error_reporting) = (self.last_id.get(), Site::here(), engine::error_reporting());
        let task = room.fill(Task::new(id, kind, site, Some(job), error_reporting));
        self.adopt(if kind == Kind::User { self.current().scope() } else { self.internal.clone() }, &task);
        self.ready.borrow_mut().push_back(task.clone());
        self.ending.note_new_task();
        task
    }

    /// Queues work that cannot wait where it arose.
    pub fn clean_up_later(&self, work: impl FnOnce() -> Result<()> + 'static) {
        self.spawn(Kind::Cleanup, Job::Native(Box::new(work)));
    }

    pub fn cancel(&self, task: &Shared<Task>) {
        if task.is_done() || task.kind == Kind::Cleanup {
            return;
        }
        task.cancelled.set(true);
        self.start_soon(task);
        if task.is_cancelled() {
            self.wake(task);
        }
    }

    /// Makes a task's current wait throw, shielded or not.
    pub fn interrupt(&self, task: &Shared<Task>, class: &'static Class, message: String) {
        self.raise(task, Raise::New(class, message));
    }

    pub(super) fn raise(&self, task: &Shared<Task>, raise: Raise) {
        if !task.raised.is_some() {
            task.raised.set(Box::new(raise));
        }
        self.wake(task);
    }

    /// Runs the current task from start to end.
    #[inline]
    pub(super) fn run(&self, task: &Shared<Task>) {
        engine::set_error_reporting(task.error_reporting);
        let skipped = task.cancelled.get() || self.ending.stops(task);
        let mut result = match task.job.take() {
            Some(Job::Script(callable, args)) if !skipped && args.is_null() => callable.call_as_body(None).ok(),
            Some(Job::Script(callable, args)) if !skipped => callable.apply(&args).ok(),
            Some(Job::Native(work)) if !skipped => work().ok().map(Value::from),
            _ => None,
        };
        // Destructors run as values go, and each may throw, wait, or take up a connection again.
        let mut thrown: Option<Exception> = None;
        loop {
            if let Some(exception) = Exception::take() {
                if exception.is_exit() {
                    self.exit();
                } else if let Some(first) = &thrown {
                    first.chain(exception);
                } else {
                    thrown = Some(exception);
                }
                result = None;
            } else if task.kept.is_some() {
                task.kept.take();
            } else if !task.object.is_alive() && result.as_ref().is_some_and(|value| !value.is_null()) {
                result = Some(Value::null());
            } else if !task.object.is_alive() && thrown.as_ref().is_some_and(|thrown| thrown.value().is_a(&CANCELLED)) {
                thrown = None;
            } else if !task.end_attachments(self) && exception::check().is_ok() {
                break;
            }
        }
        self.finish(task, result, thrown);
    }

    /// Records the outcome and tells everyone. With neither a result nor an exception, the task was cancelled.
    #[inline(always)]
    pub(super) fn finish(&self, task: &Shared<Task>, result: Option<Value>, thrown: Option<Exception>) {
        task.state.set(State::Done);
        task.observed.set(thrown.as_ref().is_some_and(|thrown| thrown.value().is_a(&CANCELLED)));
        task.result.replace(result);
        task.exception.replace(thrown);
        self.alive.update(|alive| alive - 1);
        self.leave_scope(task);
        self.notify_joins(task);
        self.ending.note_ended_task(self, task);
    }
}
