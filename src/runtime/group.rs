//! Scopes as the script sees them: groups that it can stop, and tokens that show a cancellation.

use std::cell::Cell;

use super::{
    Attachment, CANCELLED, Descent, Job, Kind, Runtime, Task, now,
    scope::{Role, deadline_of, outwards},
    task::Scope,
};
use crate::pool::Nanos;
use crate::zend::{Callable, Exception, Result, Shared, Slot, Value, exception};

/// A scope, together with a task that is inside it.
#[derive(Clone)]
pub struct CancelToken {
    scope: Shared<Scope>,
    task: Shared<Task>,
}

/// The scope of an `async()` or of a group, seen from its owner.
#[derive(Clone)]
pub struct Group(CancelToken);

/// A callback for the moment at which a token is cancelled.
struct CancelCallback {
    token: CancelToken,
    callback: Shared<Slot<Callable>>,
    is_queued: Cell<bool>,
}

impl Runtime {
    /// As `scope`. A cancellation that the script has asked for ends here, and gives null.
    pub fn group(&self, body: impl FnOnce(&Group) -> Result<Value>) -> Result<Value> {
        let group = Group(CancelToken { scope: self.enter(Role::Group), task: self.current() });
        let (scope, outcome) = (&group.0.scope, exception::catch(body(&group)));
        let is_own = |thrown: &Exception| thrown.value().is_a(&CANCELLED) && !self.must_stop();
        match self.conclude(scope, outcome) {
            Ok(_) if scope.is_stopped.get() && !scope.spares_owner.get() => Ok(Value::null()),
            Err(thrown) if scope.is_stopped.get() && is_own(&thrown) => Ok(Value::null()),
            outcome => outcome.map_err(Exception::throw),
        }
    }

    /// That of the running code.
    pub fn token(&self) -> CancelToken {
        let task = self.current();
        CancelToken { scope: task.scope(), task }
    }

    pub(super) fn outermost_group(&self) -> Option<Group> {
        let scope = outwards(Some(self.current().scope())).filter(|scope| scope.is_group).last()?;
        Some(Group(CancelToken { task: scope.owner.get()?, scope }))
    }
}

impl Group {
    pub fn token(&self) -> &CancelToken {
        &self.0
    }

    pub fn has_ended(&self) -> bool {
        self.0.scope.closed.get() || self.0.task.is_done()
    }

    pub fn spawn(&self, runtime: &Runtime, job: Job) -> Result<Shared<Task>> {
        if self.has_ended() {
            return Err(exception::LOGIC.throw("Cannot spawn a task in a TaskGroup that has ended"));
        }
        Ok(runtime.spawn_in(self.0.scope.clone(), Kind::User, Descent::Inside, job))
    }

    /// Cancels its tasks, also those that are spawned later. Its body runs on.
    pub fn cancel(&self, runtime: &Runtime) {
        let scope = &self.0.scope;
        if !self.has_ended() && !scope.cancelled.get() {
            scope.is_stopped.set(true);
            scope.spares_owner.set(true);
            runtime.cancel_tasks_of(scope);
            self.0.task.each_attachment(|attachment| attachment.cancelled(true));
        }
    }

    /// Cancels its tasks and its body.
    pub(super) fn shut_down(&self, runtime: &Runtime) {
        self.0.scope.is_stopped.set(true);
        runtime.cancel_scope(&self.0.scope);
    }

    pub(super) fn owner(&self) -> &Shared<Task> {
        &self.0.task
    }

    /// Its owner's attachments hear of its end.
    pub(super) fn announce_end(&self) {
        self.0.scope.is_watched.set(true);
    }

    /// Whether that end has come, or is being announced.
    pub(super) fn is_ending(&self) -> bool {
        self.has_ended() || !self.0.scope.is_watched.get()
    }
}

impl CancelToken {
    /// Code that never waits gives the scheduler no chance to look at the clock, so this does.
    pub fn is_cancelled(&self, runtime: &Runtime) -> bool {
        if !self.is_marked() && self.remaining() == Some(0) {
            runtime.fire_timers(now());
        }
        self.is_marked()
    }

    /// Whether anything around it is cancelled, as far out as the nearest shield.
    fn is_marked(&self) -> bool {
        let mut task = Some(self.task.clone());
        for scope in std::iter::successors(Some(self.scope.clone()), |scope| scope.enclosing()) {
            let owner = scope.owner.get();
            if !scope.closed.get() && owner.as_ref().map(|owner| owner.id) != task.as_ref().map(|task| task.id) {
                if task.is_some_and(|task| task.cancelled.get()) {
                    return true;
                }
                task = owner;
            }
            if scope.is_shield && !scope.closed.get() || scope.cancelled.get() {
                return !scope.is_shield;
            }
        }
        task.is_some_and(|task| task.cancelled.get())
    }

    pub fn check(&self, runtime: &Runtime) -> Result<()> {
        if self.is_cancelled(runtime) {
            // A loop that catches this must not keep the others from running either.
            if runtime.must_stop() {
                runtime.throw_cancellation()?;
            }
            Err(CANCELLED.throw(format!("{} was cancelled", self.task.name())))
        } else {
            Ok(())
        }
    }

    /// The time to the first deadline.
    pub fn remaining(&self) -> Option<Nanos> {
        deadline_of(Some(self.scope.clone())).map(|deadline| deadline.saturating_sub(now()))
    }

    /// If it is cancelled already, the callback runs now.
    pub fn on_cancel(&self, runtime: &Runtime, callback: Callable) -> Result<()> {
        if self.is_cancelled(runtime) {
            return runtime.shield(|| callback.call(&[])).map(drop);
        }
        if !self.task.is_done() && !self.scope.closed.get() {
            self.scope.is_watched.update(|is_watched| is_watched || self.is_in_own_scope());
            let watch = CancelCallback {
                token: self.clone(),
                callback: Shared::new(Some(callback).into()),
                is_queued: false.into(),
            };
            self.task.attach(Shared::new(watch).unsize(|inner| inner));
        }
        Ok(())
    }

    fn is_in_own_scope(&self) -> bool {
        self.scope.owner.read(|owner| owner.id) == Some(self.task.id)
    }
}

impl Attachment for CancelCallback {
    fn follows_switches(&self) -> bool {
        false
    }

    /// The callback gets a task in the scope, so that the scope waits for it and answers for its failure.
    fn cancelled(&self, may_run_php: bool) {
        if self.is_spent() || !self.token.is_marked() {
            return;
        }
        let (runtime, callback) = (Runtime::get(), self.callback.clone());
        let call = move || callback.take().map_or(Ok(()), |callback| callback.call(&[]).map(drop));
        if !may_run_php {
            if let Some(scope) =
                outwards(Some(self.token.scope.clone())).next().filter(|_| !self.is_queued.replace(true))
            {
                runtime.spawn_in(scope, Kind::Cleanup, Descent::Apart, Job::Native(Box::new(call)));
            }
        } else if exception::check().is_ok() {
            match exception::catch(runtime.shield(call)) {
                Err(exit) if exit.is_exit() => drop(exit.throw()),
                Err(failure) => runtime.fail(&self.token.scope, failure),
                Ok(()) => {}
            }
        }
    }

    fn scope_ending(&self) {
        if self.token.is_in_own_scope() && !self.token.scope.is_watched.get() {
            self.ended();
        }
    }

    fn ended(&self) {
        if !self.is_queued.get() {
            self.callback.take();
        }
    }

    fn is_spent(&self) -> bool {
        !self.callback.is_some() || self.token.scope.is_shield && self.token.scope.closed.get() && !self.is_queued.get()
    }
}
