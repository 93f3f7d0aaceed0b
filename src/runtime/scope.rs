//! Scopes: `async()`, `timeout()` and `shield()`.
//!
//! A task belongs to the scope that its spawner was in. A scope does not end before its tasks have, so cancelling its
//! owner reaches them all: the owner's wait throws, and the scope cancels its tasks on the way out.

use super::{
    CANCELLED, Kind, Runtime, TIMEOUT, Task,
    join::{Until, combine},
    now,
    task::Scope,
    timer::Alarm,
};
use crate::pool::{Nanos, seconds};
use crate::zend::{Exception, Result, Shared, engine, exception, fiber, is_sweeping};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Plain,
    Group,
    Shield,
}

impl Drop for Scope {
    /// A chain of scopes can be longer than the stack is deep.
    fn drop(&mut self) {
        let mut next = self.parent.take().filter(|_| !is_sweeping());
        while let Some(scope) = next.filter(Shared::is_unique) {
            next = scope.parent.take();
        }
    }
}

impl Scope {
    /// The nearest open scope around this one. Those that have closed are let go on the way.
    pub(super) fn enclosing(&self) -> Option<Shared<Scope>> {
        while let Some(closed) = self.parent.get().filter(|parent| parent.closed.get()) {
            self.parent.replace(closed.parent.get());
        }
        self.parent.get()
    }

    /// In the order in which they were spawned.
    pub(super) fn snapshot(&self) -> Vec<Shared<Task>> {
        let mut tasks: Vec<_> = self.tasks.borrow().iter().map(|(_, task)| task.clone()).collect();
        tasks.sort_unstable_by_key(|task| task.id);
        tasks
    }

    /// Everything that has gone wrong in this scope and that nobody has seen.
    pub(super) fn take_failures(&self) -> Vec<Exception> {
        let mut failures = self.failures.take();
        failures.extend(self.unseen.take().iter().filter_map(|task| task.take_failure()));
        failures
    }
}

/// The nearest scope that is still open and that `accept` takes. The root is always open and is no shield.
fn nearest(scope: &Shared<Scope>, accept: impl Fn(&Scope) -> bool) -> Shared<Scope> {
    let mut scope = scope.clone();
    while let Some(parent) = scope.enclosing().filter(|_| scope.closed.get() || !accept(&scope)) {
        scope = parent;
    }
    scope
}

/// The scope if it is open, and the open ones around it, innermost first.
pub(super) fn outwards(scope: Option<Shared<Scope>>) -> impl Iterator<Item = Shared<Scope>> {
    std::iter::successors(scope, |scope| scope.enclosing()).filter(|scope| !scope.closed.get())
}

/// The first deadline that holds inside the scope.
pub(super) fn deadline_of(scope: Option<Shared<Scope>>) -> Option<Nanos> {
    outwards(scope).take_while(|scope| !scope.is_shield).filter_map(|scope| scope.deadline.get()).min()
}

impl Task {
    /// The scopes that this task has entered, innermost first.
    pub(super) fn scopes(&self) -> impl Iterator<Item = Shared<Scope>> {
        let id = self.id;
        outwards(self.inner.get()).take_while(move |scope| scope.owner.read(|owner| owner.id) == Some(id))
    }

    /// Where the tasks that this one spawns belong.
    #[inline]
    pub(super) fn scope(&self) -> Shared<Scope> {
        self.inner.get().or_else(|| self.home.get()).expect("a running task has a home")
    }

    pub(super) fn is_shielded(&self) -> bool {
        self.scopes().any(|scope| scope.is_shield)
    }

    /// A shield of the script may wait for anything, so nobody who is cancelled should wait for its end.
    pub(super) fn is_shielded_by_us(&self) -> bool {
        self.is_shielded() && !self.scopes().any(|scope| scope.is_scripts_shield.get())
    }

    /// Whether it has been told to stop, and no shield holds that back.
    #[inline(always)]
    pub fn is_cancelled(&self) -> bool {
        if self.inner.is_some() { self.is_cancelled_in_scope() } else { self.cancelled.get() }
    }

    #[inline(never)]
    fn is_cancelled_in_scope(&self) -> bool {
        self.deciding_scope().map_or(self.cancelled.get(), |scope| !scope.is_shield)
    }

    /// Whether it was spawned in the innermost cancelled scope around the other task.
    pub(super) fn is_cancelled_with(&self, other: &Task) -> bool {
        let cancelled = outwards(Some(other.scope())).find(|scope| scope.cancelled.get());
        cancelled.is_some_and(|cancelled| outwards(self.home.get()).any(|scope| scope.is(&cancelled)))
    }

    pub fn can_be_cancelled(&self) -> bool {
        matches!(self.kind, Kind::Main | Kind::User) && !self.is_shielded()
    }

    /// As `deadline`, also of the scopes that it was spawned in.
    pub fn inherited_deadline(&self) -> Option<Nanos> {
        self.first_deadline(outwards(self.inner.get().or_else(|| self.home.get())))
    }

    /// The first deadline that can interrupt it.
    pub(super) fn deadline(&self) -> Option<Nanos> {
        self.first_deadline(self.scopes())
    }

    /// In a `finally` block, the time for cleaning up takes the place of the deadlines that have passed.
    fn first_deadline(&self, scopes: impl Iterator<Item = Shared<Scope>>) -> Option<Nanos> {
        let grace_end = self.grace_end();
        let scopes = scopes.take_while(|scope| !scope.is_shield && (grace_end.is_none() || !scope.cancelled.get()));
        scopes.filter_map(|scope| scope.deadline.get()).chain(grace_end).min()
    }
}

impl Runtime {
    /// Runs `body` in the calling task, and returns once every task spawned inside has ended.
    pub fn scope<T>(&self, body: impl FnOnce() -> Result<T>) -> Result<T> {
        let scope = self.enter(Role::Plain);
        let outcome = exception::catch(body());
        self.conclude(&scope, outcome).map_err(Exception::throw)
    }

    pub fn timeout<T>(&self, limit: Nanos, body: impl FnOnce() -> Result<T>) -> Result<T> {
        let (scope, since) = (self.enter(Role::Plain), self.tick());
        let deadline = now().saturating_add(limit);
        scope.deadline.set(Some(deadline));
        let timer = self.timers.set(deadline, Alarm::Expire(scope.clone()));
        let mut value = None;
        let outcome = exception::catch(body()).map(|returned| value = Some(returned));
        let has_been_told = scope.cancellation.throws.get() > 0;
        let outcome = self.conclude(&scope, outcome);
        self.timers.clear(timer);
        let is_timed_out = scope.timed_out.get();
        let has_failed = outcome.as_ref().is_err_and(|thrown| !is_timed_out || !thrown.value().is_a(&CANCELLED));
        // A body that has returned has done its work, unless it has left some to a task and has not heard of its end.
        let is_whole = !has_failed && (!is_timed_out || has_been_told || !scope.has_cut_task.get());
        let outcome = match (value, outcome) {
            (Some(value), _) if is_whole => return Ok(value),
            (_, Err(thrown)) if !is_timed_out || thrown.is_exit() => return Err(thrown.throw()),
            (_, outcome) => outcome,
        };
        let task = self.current();
        self.shield(|| task.each_attachment(|attachment| exception::set_aside(|| attachment.timed_out(since))));
        match outcome {
            Err(exception) if !exception.value().is_a(&CANCELLED) || task.must_stop() => Err(exception.throw()),
            outcome => {
                // The cancellation shows where the time went.
                let timeout = TIMEOUT.exception(format!("Timed out after {} s", seconds(limit)));
                Err(combine(timeout, outcome.err()).throw())
            }
        }
    }

    /// Each scope takes some of the C stack, which PHP does not watch before 8.3.
    pub fn check_stack(&self) -> Result<()> {
        const SHALLOW: usize = 4;
        const MARGIN: usize = 96 * 1024;
        if self.current().scopes().nth(SHALLOW).is_some() && fiber::stack_left() < MARGIN {
            let remedy = "Nest them less deeply, or raise fiber.stack_size";
            return Err(
                exception::ERROR.throw(format!("async(), timeout() and shield() have used up the stack. {remedy}"))
            );
        }
        Ok(())
    }

    /// Holds cancellation back while `body` runs.
    pub fn shield<T>(&self, body: impl FnOnce() -> T) -> T {
        let scope = self.enter(Role::Shield);
        let result = body();
        self.close(&scope);
        result
    }

    /// As `shield`, for the script's own call of it.
    pub fn shield_script<T>(&self, body: impl FnOnce() -> T) -> T {
        self.shield(|| {
            self.current().scope().is_scripts_shield.set(true);
            body()
        })
    }

    pub(super) fn enter(&self, role: Role) -> Shared<Scope> {
        let task = self.current();
        let mut scope = Scope::default();
        (scope.is_shield, scope.is_group) = (role == Role::Shield, role == Role::Group);
        scope.frame = engine::current_frame();
        (scope.parent, scope.owner) = (Some(task.scope()).into(), Some(task.clone()).into());
        let scope = Shared::new(scope);
        task.inner.set(scope.clone());
        scope
    }

    /// Joins the scope's tasks, and settles what the scope as a whole comes to.
    pub(super) fn conclude<T>(
        &self,
        scope: &Shared<Scope>,
        mut outcome: std::result::Result<T, Exception>,
    ) -> std::result::Result<T, Exception> {
        if scope.cancellation.is_forced() && outcome.as_ref().is_err_and(Exception::is_exit) {
            let task = self.current();
            // What would not stop for this scope's cancellation has been unwound, and that ends here.
            if !task.unwinding.get() {
                outcome = Err(CANCELLED.exception(task.name() + " was cancelled"));
            }
        }
        if scope.is_watched.get() && outcome.is_err() {
            self.cancel_scope(scope);
        }
        // A task that has resumed the owner's `Fiber` may be one of the scope's own, and cannot wait for itself.
        while !scope.tasks.borrow().is_empty() && scope.owner.read(|owner| owner.id) == Some(self.current_id()) {
            if outcome.is_err() {
                self.cancel_scope(scope);
            }
            if outcome.as_ref().is_err_and(|exception| exception.is_exit() || !self.can_switch()) {
                break;
            }
            let until = if outcome.is_ok() { Until::AllEnd } else { Until::AllEndRegardless };
            if let Err(interruption) = exception::catch(self.join(scope.snapshot(), until)) {
                outcome = Err(match outcome {
                    Err(first) if !first.value().is_a(&CANCELLED) => combine(first, [interruption]),
                    _ => interruption,
                });
            }
        }
        if scope.is_watched.get() {
            self.announce_end_of(scope);
        }
        self.close(scope);
        let mut failures = scope.take_failures();
        match outcome {
            outcome if failures.is_empty() => return outcome,
            Err(own) if !own.value().is_a(&CANCELLED) => failures.insert(0, own),
            // A cancellation gives way to the failure that caused it.
            _ => {}
        }
        let first = failures.remove(0);
        Err(if first.is_exit() { first } else { combine(first, failures) })
    }

    #[cold]
    fn announce_end_of(&self, scope: &Scope) {
        scope.is_watched.set(false);
        self.current().each_attachment(|attachment| exception::set_aside(|| attachment.scope_ending()));
    }

    /// Tasks that are left go to the enclosing scope.
    fn close(&self, scope: &Shared<Scope>) {
        scope.closed.set(true);
        self.timers.clear(scope.cancellation.timer.take());
        if let Some(owner) = scope.owner.take() {
            owner.inner.replace(owner.scopes().next());
        }
        scope.enclosing();
        if !scope.tasks.borrow().is_empty() {
            let (heir, tasks) = (nearest(scope, |_| true), scope.snapshot());
            scope.tasks.take();
            tasks.iter().for_each(|task| self.adopt(heir.clone(), task));
        }
    }

    #[inline(always)]
    pub(super) fn adopt(&self, scope: Shared<Scope>, task: &Shared<Task>) {
        task.place.set(scope.tasks.borrow_mut().insert(task.clone()));
        if scope.cancelled.get() {
            self.cancel(task);
        }
        task.home.set(scope);
    }

    /// An ended task leaves its scope, which takes note of a failure.
    #[inline(always)]
    pub(super) fn leave_scope(&self, task: &Shared<Task>) {
        if task.inner.is_some() {
            self.close_suspended_scopes(task);
        }
        let Some(home) = task.home.take() else { return };
        home.tasks.borrow_mut().try_remove(task.place.get());
        if home.cancelled.get() && task.has_thrown() {
            home.has_cut_task.set(true);
        }
        if task.has_unseen_failure() {
            self.note_failure_of(task, &home);
        }
    }

    /// A task can end while a `Fiber` of its own is suspended inside scopes.
    #[cold]
    fn close_suspended_scopes(&self, task: &Task) {
        while let Some(scope) = task.inner.get() {
            self.close(&scope);
            scope.take_failures().into_iter().for_each(|failure| self.fail(&scope, failure));
        }
    }

    #[cold]
    fn note_failure_of(&self, task: &Shared<Task>, home: &Shared<Scope>) {
        let home = self.answerable_for(home);
        if task.object.is_alive() {
            let mut unseen = home.unseen.borrow_mut();
            if unseen.len() == unseen.capacity() {
                unseen.retain(|task| task.has_unseen_failure());
            }
            unseen.push(task.clone());
            task.home.set(home.clone());
        } else if let Some(failure) = task.take_failure() {
            // The task may be dropped inside the scheduler, where no destructor may run.
            task.exception.take();
            self.fail(&home, failure);
        }
    }

    /// Where a failure in that scope goes. One in a daemon or in the extension's own tasks goes to the script.
    fn answerable_for(&self, scope: &Shared<Scope>) -> Shared<Scope> {
        let scope = nearest(scope, |scope| !scope.is_shield);
        if scope.is(&self.internal) || scope.is(&self.background) { self.root.clone() } else { scope }
    }

    /// A failure that nobody can await any more.
    pub(super) fn fail(&self, scope: &Shared<Scope>, failure: Exception) {
        let scope = self.answerable_for(scope);
        scope.failures.borrow_mut().push(failure);
        self.cancel_scope(&scope);
        if scope.is(&self.root) {
            self.ending.note_failure();
            self.wake(&self.main);
        }
    }

    pub(super) fn cancel_scope(&self, scope: &Scope) {
        self.count_interruption();
        scope.spares_owner.set(false);
        self.cancel_tasks_of(scope);
        if let Some(owner) = scope.owner.get().filter(|owner| owner.is_cancelled()) {
            self.wake(&owner);
        }
    }

    pub(super) fn cancel_tasks_of(&self, scope: &Scope) {
        if !scope.cancelled.replace(true) {
            if let Some(owner) = scope.owner.get() {
                owner.each_attachment(|attachment| attachment.cancelled(false));
            }
            scope.snapshot().iter().for_each(|task| self.cancel(task));
        }
    }

    /// Every live task, the main script first and the others in the order in which they were spawned.
    pub fn all_tasks(&self) -> Vec<Shared<Task>> {
        self.tasks_of(&[&self.root, &self.internal, &self.background])
    }

    /// As `all_tasks`, for the main script and the tasks that descend from it or from those scopes.
    pub(super) fn tasks_of(&self, scopes: &[&Shared<Scope>]) -> Vec<Shared<Task>> {
        let mut tasks = vec![self.main.clone()];
        tasks.extend(scopes.iter().flat_map(|scope| scope.snapshot()));
        for index in 0.. {
            let Some(task) = tasks.get(index).cloned() else { break };
            tasks.extend(task.scopes().flat_map(|scope| scope.snapshot()));
        }
        tasks.sort_unstable_by_key(|task| task.id);
        tasks
    }
}
