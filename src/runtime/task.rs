//! What is known of a task. Scopes and joins are declared here too, because they and tasks refer to each other.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::os::fd::{OwnedFd, RawFd};

use slab::Slab;

use super::{CANCELLED, Wait};
use crate::pool::Nanos;
use crate::zend::{Callable, Class, Exception, Result, Shared, Site, Slot, Tracer, Value, WeakObject, engine, fiber};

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
    /// A fatal error or a fork has left it wherever it was.
    Abandoned,
}

pub enum Job {
    /// The callable and an array of its arguments.
    Script(Callable, Value),
    Native(Box<dyn FnOnce() -> Result<()>>),
}

/// How a new task relates to the one that spawns it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Descent {
    /// It is inside the transactions that its parent has open.
    Inside,
    /// It starts outside any, as `request()`, `daemon()` and the callbacks of an event loop do.
    Apart,
}

/// Gives a task what another had when this was made. It neither waits nor runs PHP code.
pub type Inheritance = Shared<dyn Fn(&Shared<Task>)>;

/// Something that belongs to one task and must follow what it does.
pub trait Attachment {
    /// Whether it has a use for `parked` and `resumed`. The others cost a switch nothing.
    fn follows_switches(&self) -> bool {
        true
    }
    /// Must not run PHP code or wait, and neither must `resumed`.
    fn parked(&self) {}
    fn resumed(&self) {}
    /// A `timeout()` that began at that tick has expired.
    fn timed_out(&self, _since: u64) {}
    /// The task, or one of its scopes, has been cancelled. Only with `may_run_php` is this not the scheduler.
    fn cancelled(&self, _may_run_php: bool) {}
    /// Runs in the task, at the end of a scope that has a context value or a watch.
    fn scope_ending(&self) {}
    /// What a task that is spawned now starts with. It runs in the parent, and no other task may run meanwhile.
    fn inheritance(&self, _descent: Descent) -> Option<Inheritance> {
        None
    }
    /// Whether it keeps something for the task between two calls, such as a transaction.
    fn is_engaged(&self) -> bool {
        false
    }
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

/// The descriptor that a call is about, where its waits differ from a socket stream's.
#[derive(Clone, Copy, Default)]
pub enum Subject {
    #[default]
    Other,
    /// The call writes to it.
    Pipe(i32),
    /// The call is one of the sockets extension.
    Socket(i32),
}

/// What a call has sent that takes effect whether or not its answer is read. A cancellation waits for that answer.
pub struct Write {
    /// For how long it waits.
    pub patience: Nanos,
    /// Asks the server to stop, unless that socket has news. False if the request may still be on its way.
    pub stop: Option<Box<dyn Fn(RawFd) -> Result<bool>>>,
    /// When the cancellation stops waiting. `None` until one has come.
    pub deadline: Cell<Option<Nanos>>,
    /// When the server was last asked to stop.
    pub stopped_at: Cell<Option<Nanos>>,
    /// A request to stop may yet reach a later statement.
    pub has_stray_stop: Cell<bool>,
    /// The server has reported a success that it cannot vouch for.
    pub is_in_doubt: Cell<bool>,
}

/// A call into another extension during which the task may park.
#[derive(Default)]
pub struct Call {
    /// Only waits made directly from this PHP frame may park. Zero outside such a call.
    pub frame: Cell<usize>,
    pub on_interrupt: Cell<OnInterrupt>,
    pub interrupt: Slot<Exception>,
    pub detached: Slot<OwnedFd>,
    pub write: Slot<Shared<Write>>,
    /// The socket on which the call is in the middle of an exchange.
    pub peer: Cell<Option<RawFd>>,
    /// Since when the call has kept other tasks from running. Zero if it has not.
    pub blocked_since: Cell<Nanos>,
    /// The socket of a blocking stream that the call reads or writes.
    pub socket: Cell<usize>,
    pub subject: Cell<Subject>,
    /// The call has read a part of its message from its subject.
    pub has_moved_data: Cell<bool>,
    /// Where the reactor leaves the events of a socket.
    pub events: Cell<i16>,
    /// The call has begun to connect, so only its C frames know of a socket.
    pub is_connecting: Cell<bool>,
    /// The task is parked in the call itself, not in a callback of it.
    pub is_waiting: Cell<bool>,
    /// After a fatal error, the context that waits for the call to fail.
    pub(super) undertaker: Slot<fiber::Context>,
}

/// What a task that waits in a queue is told.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Answer {
    /// It may have what it waits for. If it is interrupted before it runs, that goes back.
    Granted,
    /// Its payload has been taken, which cannot be undone.
    Taken,
    Closed,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum QueueStatus {
    #[default]
    Outside,
    Waiting,
    /// By the queue with that index, among those in which it waits.
    Answered(u32, Answer),
}

pub(super) enum Raise {
    Exception(Exception),
    New(&'static Class, String),
}

/// What a task counts for. Only those of an event loop count less than fully.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Presence {
    #[default]
    Full,
    /// It keeps no script alive.
    Background,
    /// Nor does its wait hide a deadlock.
    Idle,
}

/// How far the cancellation of a task, or of a scope, has got.
#[derive(Default)]
pub(super) struct Cancellation {
    /// How often a wait has thrown it.
    pub(super) throws: Cell<u32>,
    /// Until when `finally` blocks may wait, once one has, and the timer for that.
    pub(super) grace_end: Cell<Option<Nanos>>,
    pub(super) timer: Cell<Option<(Nanos, u64)>>,
    /// The task was spawned in such a block, and counts as part of it.
    pub(super) is_from_finally: Cell<bool>,
}

/// What few tasks have.
#[derive(Default)]
pub(super) struct Extras {
    /// The name that the script has given it.
    pub(super) label: Slot<Value>,
    pub(super) context: Slot<Shared<Binding>>,
}

/// One value of `Context`, in front of those that were there before.
pub(super) struct Binding {
    pub(super) key: Value,
    pub(super) value: Value,
    pub(super) outer: Option<Shared<Binding>>,
    /// The task for which it has ended. The tasks that it has reached still have it.
    pub(super) over_for: Cell<Option<u64>>,
}

pub struct Task {
    pub id: u64,
    pub kind: Kind,
    pub object: WeakObject,
    /// The object, from `Task::current()` until the task ends, so that it can be the key of a `WeakMap`.
    pub kept: Slot<Value>,
    pub call: Call,
    /// Its function has returned, and has not thrown.
    pub has_returned: Cell<bool>,
    /// Some of PHP's global state is its own.
    pub has_state: Cell<bool>,
    pub(super) extras: Slot<Shared<Extras>>,
    /// Something outside it, such as a lease or a lock, is in its name.
    pub is_known: Cell<bool>,
    pub(super) presence: Cell<Presence>,
    pub(super) site: Site,
    pub(super) queue_status: Cell<QueueStatus>,
    /// The PHP frame in which it last waited.
    pub(super) frame: Cell<usize>,
    pub(super) state: Cell<State>,
    pub(super) wait: Cell<Wait>,
    pub(super) context: Slot<fiber::Context>,
    pub(super) job: Slot<Job>,
    pub(super) error_reporting: i32,
    pub(super) result: Slot<Value>,
    pub(super) exception: Slot<Exception>,
    pub(super) observed: Cell<bool>,
    pub(super) awaited: Cell<bool>,
    pub(super) cancelled: Cell<bool>,
    pub(super) cancellation: Cancellation,
    /// `exit()` has reached this task. Destructors and hooks may wait again while it unwinds.
    pub(super) unwinding: Cell<bool>,
    pub(super) raised: Slot<Box<Raise>>,
    /// The scope that it was spawned in, and its place there.
    pub(super) home: Slot<Shared<Scope>>,
    pub(super) place: Cell<usize>,
    /// The innermost scope that it has entered itself.
    pub(super) inner: Slot<Shared<Scope>>,
    pub(super) joins: RefCell<Vec<Shared<Join>>>,
    /// Those that follow switches come first, and this many do.
    pub(super) attachments: RefCell<Vec<Shared<dyn Attachment>>>,
    followers: Cell<u32>,
}

/// The tasks that one `async()`, `timeout()` or `shield()` has spawned.
#[derive(Default)]
pub(super) struct Scope {
    /// A shield lends itself to the tasks spawned in it, and passes them on when it ends.
    pub(super) is_shield: bool,
    pub(super) is_scripts_shield: Cell<bool>,
    pub(super) parent: Slot<Shared<Scope>>,
    pub(super) owner: Slot<Shared<Task>>,
    pub(super) tasks: RefCell<Slab<Shared<Task>>>,
    pub(super) cancelled: Cell<bool>,
    /// Its cancellation does not interrupt its owner.
    pub(super) spares_owner: Cell<bool>,
    pub(super) timed_out: Cell<bool>,
    /// The script has stopped it, so that a cancellation ends here.
    pub(super) is_stopped: Cell<bool>,
    /// It is an `async()`, or a group.
    pub(super) is_group: bool,
    /// Its owner's attachments want to hear of its end.
    pub(super) is_watched: Cell<bool>,
    pub(super) cancellation: Cancellation,
    /// Its cancellation has kept one of its tasks from returning.
    pub(super) has_cut_task: Cell<bool>,
    /// The PHP frame that has entered it.
    pub(super) frame: usize,
    pub(super) deadline: Cell<Option<Nanos>>,
    /// Scopes in the user's own fibers can end out of order.
    pub(super) closed: Cell<bool>,
    pub(super) failures: RefCell<Vec<Exception>>,
    /// Failed tasks that somebody may still await.
    pub(super) unseen: RefCell<Vec<Shared<Task>>>,
}

/// One task's wait for others to end.
pub(super) struct Join {
    /// Empty once the wait is over.
    pub(super) waiter: Slot<Shared<Task>>,
    pub(super) members: Vec<Shared<Task>>,
    /// The first member that has not ended. It counts as awaited.
    pub(super) next: Cell<usize>,
    /// The first member that threw, if that ends the wait.
    pub(super) first_thrown: Option<Slot<Shared<Task>>>,
    /// For a wait that any member's end is enough for. Such a join lists no members, and lasts until this is taken.
    pub(super) finish: Slot<Shared<Finish>>,
}

/// Where the members of a race arrive.
pub(super) struct Finish {
    pub(super) arrivals: RefCell<VecDeque<Shared<Task>>>,
    /// The scope that a member which throws cancels.
    pub(super) stake: Option<Shared<Scope>>,
}

impl Task {
    /// Every field is spelled out, because `..Self::default()` would build the task twice and copy it.
    #[inline(always)]
    pub(super) fn new(id: u64, kind: Kind, site: Site, job: Option<Job>, error_reporting: i32) -> Self {
        Self {
            id,
            kind,
            site,
            job: job.into(),
            error_reporting,
            object: WeakObject::default(),
            kept: Slot::default(),
            call: Call::default(),
            has_returned: Cell::default(),
            has_state: Cell::default(),
            extras: Slot::default(),
            is_known: Cell::default(),
            presence: Cell::default(),
            queue_status: Cell::default(),
            frame: Cell::default(),
            state: Cell::default(),
            wait: Cell::default(),
            context: Slot::default(),
            result: Slot::default(),
            exception: Slot::default(),
            observed: Cell::default(),
            awaited: Cell::default(),
            cancelled: Cell::default(),
            cancellation: Cancellation::default(),
            unwinding: Cell::default(),
            raised: Slot::default(),
            home: Slot::default(),
            place: Cell::default(),
            inner: Slot::default(),
            joins: RefCell::default(),
            attachments: RefCell::default(),
            followers: Cell::default(),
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
        matches!(self.state.get(), State::Done | State::Abandoned)
    }

    /// Whether `exit()`, a fatal error or a fork has ended it, so that none of its `finally` blocks has run.
    pub fn was_dropped(&self) -> bool {
        self.state.get() == State::Abandoned || self.unwinding.get()
    }

    /// Whether it has ended with an exception or by cancellation.
    #[inline]
    pub fn has_thrown(&self) -> bool {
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

    pub(super) fn extras(&self) -> Shared<Extras> {
        self.extras.get().unwrap_or_else(|| {
            let new = Shared::new(Extras::default());
            self.extras.set(new.clone());
            new
        })
    }

    pub fn label(&self) -> Option<Value> {
        self.extras.get()?.label.get()
    }

    pub fn set_label(&self, label: Value) {
        self.extras().label.set(label);
    }

    /// The script has said that it does not care whether this task fails.
    pub fn forget_displaced(&self) {
        self.observed.set(true);
    }

    /// A failure that nobody has seen. It counts as seen from now on.
    pub(super) fn take_failure(&self) -> Option<Exception> {
        self.has_unseen_failure().then(|| self.observe().err()).flatten()
    }

    #[inline]
    pub(super) fn has_unseen_failure(&self) -> bool {
        self.exception.is_some() && !self.observed.get()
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
        let mut spent = Vec::new();
        if attachments.len() == attachments.capacity() {
            spent.extend(attachments.extract_if(.., |attachment| attachment.is_spent()));
            self.followers.update(|count| count - spent.iter().filter(|spent| spent.follows_switches()).count() as u32);
            // Otherwise a list that stays nearly full would be searched each time.
            let kept = attachments.len();
            attachments.reserve(kept);
        }
        if attachment.follows_switches() {
            attachments.insert(self.followers.replace(self.followers.get() + 1) as usize, attachment);
        } else {
            attachments.push(attachment);
        }
        drop(attachments);
        drop(spent);
    }

    pub(super) fn detach(&self, attachment: &dyn Attachment) {
        let place = self.attachments.borrow().iter().rposition(|other| other.is(attachment));
        if let Some(place) = place {
            self.followers.update(|count| count - u32::from(attachment.follows_switches()));
            let _attachment = self.attachments.borrow_mut().remove(place);
        }
    }

    #[inline]
    pub(super) fn each_attachment(&self, visit: impl Fn(&dyn Attachment)) {
        for index in 0.. {
            let Some(attachment) = self.attachments.borrow().get(index).cloned() else { return };
            visit(&*attachment);
        }
    }

    #[inline]
    pub(super) fn each_follower(&self, visit: impl Fn(&dyn Attachment)) {
        if self.followers.get() == 0 {
            return;
        }
        // Letting go of any value could start the collector, and that runs destructors.
        engine::without_collector(|| {
            for index in (0..).take_while(|index| *index < self.followers.get()) {
                let Some(attachment) = self.attachments.borrow().get(index as usize).cloned() else { return };
                visit(&*attachment);
            }
        });
    }

    /// Whether it has yet to start, and nothing has cancelled it.
    pub fn will_start(&self) -> bool {
        matches!(self.state.get(), State::New | State::Deferred | State::Admitted) && !self.cancelled.get()
    }

    /// The request is over, and what they hold must go before PHP's objects do.
    pub fn drop_attachments(&self) {
        self.followers.set(0);
        self.attachments.take();
    }
}
