//! One connection as the rest of the request sees it, and the steps that concern all its parts.

use std::{cell::Cell, ops::Deref, rc::Rc};

use super::{
    attributes::Attributes,
    channel::Channel,
    guests::{Guest, Guests},
    pins::Pins,
    visits::{Subject, Visitor, Visits},
    waiting::{Reply, Waited},
};
use crate::api::pool::Observer;
use crate::pdo::{
    backend::{Backend, Key},
    driver::Renewal,
    ffi::{Code, Failure, Stmt, Wire, throw, throw_closed},
    rules::{Plans, Record, Ties},
};
use crate::pool::Nanos;
use crate::runtime::{Runtime, Task, now};
use crate::sql::Effects;
use crate::turn::Precedence;
use crate::zend::{Shared, Slot, exception};

/// What a pool does to each of its connections.
pub trait Setup {
    /// After connecting, and after a reset. `has_init` says that the init list has run already.
    fn initialise(&self, connection: &Connection, has_init: bool) -> Waited<()>;
    /// Before a task first uses the connection's own PDO object.
    fn bring_up_to_date(&self, connection: &Connection) -> Waited<()>;
    /// It changes when the pool is configured.
    fn check_timeout(&self) -> Rc<Cell<Nanos>>;
    fn observer(&self) -> Option<Observer>;
}

/// A pool's leave to keep one of its connections.
pub struct Ticket {
    pub key: Rc<Key>,
    /// How many with that key the process may keep.
    pub most: usize,
    pub born: Nanos,
    pub init: Rc<[Box<[u8]>]>,
    /// An init hook has run, and the next request may have another.
    pub has_hook: bool,
}

pub struct Connection {
    channel: Shared<Channel>,
    visits: Shared<Visits>,
    guests: Shared<Guests>,
    attributes: Attributes,
    pins: Pins,
    /// How many of its pool's registered callbacks it has got.
    callbacks: Cell<usize>,
    setup: Slot<Shared<dyn Setup>>,
    pub(super) ticket: Slot<Ticket>,
}

impl Deref for Connection {
    type Target = Channel;

    #[inline]
    fn deref(&self) -> &Channel {
        &self.channel
    }
}

impl Connection {
    pub(super) fn new(backend: Backend) -> Shared<Self> {
        let channel = Shared::new(Channel::new(backend));
        let (visits, guests) = (Visits::new(channel.clone()), Guests::new(channel.clone()));
        let (attributes, pins, callbacks, setup, ticket) = Default::default();
        Shared::new(Self { channel, visits, guests, attributes, pins, callbacks, setup, ticket })
    }

    #[inline]
    pub fn channel(&self) -> &Shared<Channel> {
        &self.channel
    }

    #[inline]
    pub fn visits(&self) -> &Visits {
        &self.visits
    }

    #[inline]
    pub fn attributes(&self) -> &Attributes {
        &self.attributes
    }

    #[inline]
    pub fn callbacks(&self) -> usize {
        self.callbacks.get()
    }

    pub fn count_callback(&self) {
        self.callbacks.update(|count| count + 1);
    }

    pub fn is_pooled(&self) -> bool {
        self.setup.is_some()
    }

    /// Lets it pass to another task, if nothing ties it any more.
    #[inline]
    pub fn review(&self) {
        self.guests.review_keeper();
        self.review_tenant();
    }

    /// Runs a call of the script's, so that it sees only what is its own task's. The task must have the connection.
    #[inline]
    pub fn run<T: Reply>(
        &self,
        visitor: &Shared<Visitor>,
        effects: Effects,
        body: impl FnOnce(&Wire) -> T,
    ) -> Waited<T> {
        self.run_on(Subject::Nothing, visitor, effects, body)
    }

    /// As `run`, for a call that may read from sequences.
    #[inline]
    pub fn run_on<T: Reply>(
        &self,
        subject: Subject,
        visitor: &Shared<Visitor>,
        effects: Effects,
        body: impl FnOnce(&Wire) -> T,
    ) -> Waited<T> {
        if let (true, Subject::Sql(sql)) = (self.is_sandboxed(), subject) {
            self.guard_sandbox(sql)?;
        }
        let start = Observer::are_any().then(now);
        let run = || Visits::run(&self.visits, visitor, effects, subject, body);
        // The id of a write that has outlasted a cancellation is part of its answer.
        let outcome = if effects == Effects::READS_ID && Runtime::with(Runtime::must_stop) {
            self.shielded(run).and_then(|id| id.ok_or_else(|| throw_closed(self.rules(), "The server did not answer")))
        } else {
            run()
        };
        if let Some(start) = start {
            self.note_driver_time(now() - start, effects.contains(Effects::RUNS));
        }
        if self.is_sandboxed() && outcome.is_ok() && !effects.is_empty() && !self.is_in_call() {
            self.advance_sandbox()?;
        }
        outcome
    }

    pub fn note_driver_time(&self, took: Nanos, has_run: bool) {
        if let Some(observer) = self.setup.get().and_then(|setup| setup.observer()) {
            observer.note_driver_time(took, has_run);
        }
    }

    #[inline]
    pub fn pins(&self) -> &Pins {
        &self.pins
    }

    pub fn begin_visit(&self, visitor: &Shared<Visitor>) -> Waited<()> {
        Visits::take_over(&self.visits, visitor)
    }

    pub fn guest(&self, task: &Task) -> Option<Shared<Guest>> {
        self.guests.find(task)
    }

    #[inline]
    pub fn has_guests(&self) -> bool {
        !self.guests.is_empty()
    }

    /// Comes before a pool's reset. Whoever gives a connection back may not be the task that has its turn.
    pub fn end_lease(&self) {
        self.update(Record::end_epoch);
        self.guests.dismiss();
    }

    /// Whatever was done with the connection before anyone watched, the main script did.
    #[inline]
    pub fn catch_up(&self) {
        if self.record().history().contains(Effects::UNKNOWN) && self.is_open() && self.visits.are_private_to(None) {
            let (runtime, facts) = (Runtime::get(), self.facts());
            let guest = Guests::admit(&self.guests, runtime.main());
            Visits::assume(&self.visits, guest.visitor());
            self.note_error(&guest);
            self.update(|record| record.observe(facts, || runtime.tick()));
            self.guests.review(runtime.main());
        }
    }

    /// Runs `body` for a task that uses the connection's own PDO object, in that task's turn.
    #[inline]
    pub fn take_turn<T>(&self, precedence: Precedence, body: impl FnOnce(&Guest) -> Waited<T>) -> Waited<T> {
        self.catch_up();
        if let Some(holder) = self.gate.holder().filter(|holder| holder.id != Runtime::with(Runtime::current_id)) {
            self.guests.note_waiter(&holder);
        }
        self.exclusively_with(precedence, || {
            let task = Runtime::task();
            let guest = self.guests.find(&task).map_or_else(|| self.admit(&task), Ok)?;
            let outcome = body(&guest);
            self.guests.review(&task);
            if self.is_pooled() {
                self.pins.note(self.ties());
            }
            outcome
        })
    }

    fn admit(&self, task: &Task) -> Waited<Shared<Guest>> {
        let guest = Guests::admit(&self.guests, task);
        self.setup.get().map_or(Ok(()), |setup| setup.bring_up_to_date(self)).map(|()| guest)
    }

    /// The handle's error is the guest's.
    #[inline]
    pub fn note_error(&self, guest: &Guest) {
        let dbh = self.link().dbh();
        let code = dbh.failed_query().as_ref().and_then(Stmt::of).map_or(dbh.code(), Stmt::code);
        let failure = code.is_error().then(|| self.link().failure());
        if let Some(failure) = &failure {
            self.visits.note_failure(failure);
        }
        guest.set_error(code, failure);
    }

    /// A call has thrown. If that is because the connection is closed, `errorInfo()` says so too.
    #[cold]
    pub fn note_refusal(&self) {
        if let Some((failure, guest)) = Failure::of_closed_connection().zip(self.guest(&Runtime::task())) {
            guest.set_error(failure.code(), Some(failure));
        }
    }

    pub fn ping(&self) -> Waited<bool> {
        self.exclusively(|| {
            self.visits.forget_last_statement();
            self.is_alive()
        })
    }

    /// The init hook uses the connection as it is, and not as the pool has it.
    pub fn set_up(&self, setup: Shared<dyn Setup>, has_init: bool) -> Waited<()> {
        self.setup.take();
        self.check_timeout.set(setup.check_timeout());
        let outcome = setup.initialise(self, has_init);
        self.setup.set(setup);
        outcome
    }

    /// What has been done so far is the state that every user starts from.
    pub fn set_baseline(&self) {
        self.update(Record::set_baseline);
        self.attributes.set_baseline();
        self.start_clean();
    }

    /// The attributes that have been set so far are the ones that every user starts from.
    pub fn settle_attributes(&self) {
        self.attributes.set_baseline();
        self.guests.dismiss();
    }

    fn start_clean(&self) {
        self.link().dbh().swap_failed_query(None);
        self.visits.clear();
        self.pins.note(Ties::empty());
        self.guests.dismiss();
    }

    /// Makes the session as it was after connecting, and sets it up again for its pool.
    pub fn reset(&self) -> Waited<()> {
        self.exclusively(|| {
            if self.is_in_call() {
                return Err(throw("HY000", "Cannot reset the session from inside one of its own statements"));
            }
            let history = self.update(Record::begin_reset);
            let plans = self.change_plans(Plans::keep_only_cached);
            self.link().dbh().swap_failed_query(None);
            self.tidy()?;
            let is_demoted = self.command("reset the session", |wire| {
                self.unread.cut(Some(wire));
                if wire.driver().reset(history, &plans)? != Renewal::KeptPlans {
                    self.update_plans(Plans::forget);
                }
                self.attributes.restore(wire, |_| true);
                wire.dbh().forget_transaction();
                wire.dbh().set_code(Code::NO_ERROR);
                Ok(self.record().suspects_demotion() && wire.driver().confirms_demotion())
            })?;
            self.update(|record| record.end_reset(is_demoted));
            self.start_clean();
            Ok(())
        })?;
        self.setup.get().map_or(Ok(()), |setup| self.set_up(setup, false))
    }

    /// Its pool has no more use for it. If the object goes too, PDO will close a session that has nothing under way.
    pub fn retire(&self, is_last_reference: bool) {
        self.ticket.take();
        self.visits.lose();
        self.setup.take();
        if !is_last_reference || self.in_transaction() || self.facts().is_busy {
            self.end_session();
        }
    }

    /// Stock pdo_mysql drops a connection's later results whenever a statement is freed or closed, and scripts count on that.
    /// The running task must have the connection, so they are its own.
    pub fn drop_later_results(&self) -> Waited<()> {
        if self.is_in_call() || !self.is_usable() || !self.link().has_later_results() {
            return Ok(());
        }
        self.call_unseen(|wire| wire.driver().drop_later_results())?;
        self.unread.complete();
        self.review();
        Ok(())
    }

    /// Whether the main script may go on with it after a fatal error, if no task that has died has it.
    pub fn can_be_spared(&self) -> bool {
        self.is_usable() && !self.is_deserted() && !self.is_held_by_other(Runtime::get().main())
    }

    /// Its user has died with a fatal error.
    pub fn abandon(&self) {
        self.visits.lose();
        self.setup.take();
        self.channel.abandon();
    }

    /// A persistent session is losing its last object. Plans can be closed only after the rollback that PDO would make.
    pub fn leave_clean(&self) {
        self.guests.dismiss();
        let clean = || if self.in_transaction() { self.roll_back() } else { Ok(()) }.and_then(|()| self.tidy());
        exception::set_aside(|| exception::ignore(self.shielded(clean)));
    }

    pub(super) fn dissolve(&self) {
        self.visits.lose();
        self.guests.dismiss();
        self.close();
        self.setup.take();
        self.swap_tenant(None);
        self.attributes.forget();
    }
}
