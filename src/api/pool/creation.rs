//! Making an object: for a caller that may give up first, and from a server that may have no room.

use std::cell::Cell;

use super::{Event, Ledger, Pool, is_interruption};
use crate::pool::{Grant, Id, Nanos};
use crate::runtime::{Job, Kind, Task, now};
use crate::zend::{
    Exception, Result, Shared, Slot, Value,
    exception::{self, LOGIC, TYPE_ERROR},
};

/// What a task in the background makes for a caller.
#[derive(Default)]
struct CreateRequest {
    outcome: Slot<std::result::Result<Option<Id>, Exception>>,
    is_unwanted: Cell<bool>,
    /// The capacity that was granted for it is being used, or has been given up.
    has_begun: Cell<bool>,
}

impl Pool {
    /// Uses granted capacity. If this fails, the capacity goes to the next waiter.
    pub(super) fn create_object(&self, ledger: &Ledger) -> Result<Id> {
        self.make(ledger, &self.runtime.current(), |_| Ok(()))
            .map_err(|failure| self.give_up_creating(ledger, failure).throw())
    }

    /// The observer hears of it in the task that wants the object, unless that has ended.
    fn make(
        &self,
        ledger: &Ledger,
        caller: &Shared<Task>,
        then: impl FnOnce(&Value) -> Result<()>,
    ) -> std::result::Result<Id, Exception> {
        let start = now();
        let made = exception::catch(
            self.source.create().and_then(|object| then(&object).and_then(|()| self.admit(ledger, object))),
        );
        if self.observer.is_set() {
            let task = if caller.is_done() { &self.runtime.current() } else { caller };
            self.observer.note(task, Event::of("connect", now() - start, made.as_ref().err().cloned()));
        }
        made
    }

    /// As `create_object`. `None` if the server has no room, so that the caller should wait for one of the other objects.
    pub(super) fn create_for_caller(&self, ledger: &Ledger) -> Result<Option<Id>> {
        let (runtime, task) = (&self.runtime, self.runtime.current());
        let may_give_up =
            runtime.is_active() && runtime.can_switch() && !runtime.is_ending() && task.can_be_cancelled();
        let limit = may_give_up.then(|| self.source.background_limit(task.inherited_deadline().is_some())).flatten();
        match limit.zip(self.shared()) {
            Some((limit, pool)) => self.create_in_background(pool, ledger, limit),
            None => self.try_to_create(ledger, &task, |_| Ok(())).map_err(Exception::throw),
        }
    }

    fn try_to_create(
        &self,
        ledger: &Ledger,
        caller: &Shared<Task>,
        then: impl FnOnce(&Value) -> Result<()>,
    ) -> std::result::Result<Option<Id>, Exception> {
        match self.make(ledger, caller, then) {
            Ok(id) => Ok(Some(id)),
            Err(failure)
                if self.source.says_no_room(&failure) && self.runtime.can_switch() && ledger.borrow().size() > 1 =>
            {
                ledger.borrow_mut().back_off(now());
                self.wake_keeper();
                Ok(None)
            }
            Err(failure) => Err(self.give_up_creating(ledger, failure)),
        }
    }

    fn admit(&self, ledger: &Ledger, object: Value) -> Result<Id> {
        if !object.is_object() {
            let kind = object.type_name();
            return Err(TYPE_ERROR.throw(format!("Async\\Pool: the factory must return an object, {kind} returned")));
        }
        self.is_inert.update(|so_far| so_far && self.source.is_inert(&object));
        let was_held_back = ledger.borrow().next_try().is_some();
        let born = self.source.birth(&object);
        let admitted = ledger.borrow_mut().admit(object.address(), object, now());
        if let (Ok(id), Some(born)) = (&admitted, born) {
            ledger.borrow_mut().backdate(*id, born);
        }
        if was_held_back {
            self.serve(ledger);
        }
        admitted.map_err(|object| {
            LOGIC.throw(format!(
                "Async\\Pool: the factory returned a {} that the pool already holds",
                object.type_name()
            ))
        })
    }

    fn give_up_creating(&self, ledger: &Ledger, failure: Exception) -> Exception {
        if !is_interruption(&failure) {
            self.report_failure(|| failure.clone());
        }
        self.pass_on(ledger, Grant::Capacity);
        failure
    }

    /// If connecting took longer than callers wait, a connect that ended with its caller would never serve anybody.
    fn create_in_background(&self, pool: Shared<Self>, ledger: &Ledger, limit: Nanos) -> Result<Option<Id>> {
        let runtime = &self.runtime;
        runtime.check(&runtime.current()).inspect_err(|_| self.pass_on(ledger, Grant::Capacity))?;
        let (request, deadline) = (Shared::new(CreateRequest::default()), now().saturating_add(limit));
        let job = {
            let (request, ledger, caller) = (request.clone(), ledger.clone(), runtime.current());
            move || {
                if request.has_begun.replace(true) {
                    return Ok(());
                }
                request.outcome.set(pool.try_to_create(&ledger, &caller, |object| pool.source.warm_up(object)));
                if request.is_unwanted.get() { pool.pass_on_unwanted(&ledger, &request) } else { Ok(()) }
            }
        };
        let maker = runtime.spawn(Kind::Daemon, Job::Native(Box::new(job)));
        if let Err(thrown) = runtime.join_one(&maker) {
            request.is_unwanted.set(true);
            // After `exit()` the task never starts.
            if runtime.is_exiting() && !request.has_begun.replace(true) {
                self.pass_on(ledger, Grant::Capacity);
            }
            exception::set_aside(|| exception::ignore(self.pass_on_unwanted(ledger, &request)));
            self.limit_maker(maker, deadline);
            return Err(thrown);
        }
        match request.outcome.take() {
            Some(Ok(id)) => Ok(id),
            Some(Err(failure)) => {
                failure.move_here();
                self.source.conceal(&failure);
                Err(failure.throw())
            }
            // The task could not start.
            None => {
                self.pass_on(ledger, Grant::Capacity);
                maker.observe().map(|_| None).map_err(Exception::throw)
            }
        }
    }

    fn pass_on_unwanted(&self, ledger: &Ledger, request: &CreateRequest) -> Result<()> {
        match request.outcome.take() {
            Some(Ok(Some(id))) => self.shelve(ledger, id, now()),
            Some(Err(exit)) if exit.is_exit() => return Err(exit.throw()),
            _ => {}
        }
        Ok(())
    }

    /// Not every driver bounds its handshake, and none bounds the init hook.
    fn limit_maker(&self, maker: Shared<Task>, deadline: Nanos) {
        if !maker.is_done() {
            let runtime = self.runtime.clone();
            let watch = move || {
                let joined = runtime.timeout(deadline.saturating_sub(now()), || runtime.join_one(&maker));
                runtime.cancel(&maker);
                exception::ignore(joined);
                Ok(())
            };
            self.runtime.spawn(Kind::Daemon, Job::Native(Box::new(watch)));
        }
    }
}
