//! One PostgreSQL connection that carries the reads of several tasks at once.
//!
//! Replies come in the order of sending. The first task in line that still wants its own watches the socket for all.

use std::{
    cell::{Cell, RefCell},
    collections::VecDeque,
};

use crate::api::pool::Observer;
use crate::pdo::{
    connection::Waited,
    driver::{Flight, Handle, Passenger, Pipe},
    ffi::Wire,
    pool::Held,
    rules::{Plans, Record},
};
use crate::pool::{NEVER, Nanos};
use crate::runtime::{Runtime, Task, Wait, now, system};
use crate::sql::Effects;
use crate::zend::{Shared, Slot};

struct Rider {
    /// Empty once it has given up.
    task: Slot<Shared<Task>>,
    flight: RefCell<Flight>,
    sent_at: Nanos,
}

pub struct Convoy {
    pub held: Held,
    /// How many tasks are in it.
    pub(super) seats: Cell<usize>,
    /// Which attributes its connection has. It cannot be given others meanwhile.
    pub(super) init_version: u64,
    line: RefCell<VecDeque<Shared<Rider>>>,
    /// How many in the line have given up.
    abandoned: Cell<usize>,
    has_unsent: Cell<bool>,
}

impl Convoy {
    /// The calling task must have the connection, and gets the first seat. `None` if that cannot be shared.
    pub(super) fn open(held: &Held, init_version: u64) -> Waited<Option<Shared<Self>>> {
        let connection = &held.connection;
        let Some(wire) = connection.link().wire() else { return Ok(None) };
        let is_free = || connection.is_usable() && !connection.is_in_call() && connection.ties().is_empty();
        let Some(pipe) = wire.driver().pipe().filter(|pipe| is_free() && pipe.can_be_shared()) else { return Ok(None) };
        connection.save_last_task()?;
        connection.exclusively(|| {
            if !is_free() || connection.unread.has_leftovers() || connection.update(Record::begin_call).is_err() {
                return Ok(None);
            }
            wire.driver().prepare_for_cancelling();
            wire.driver().close_stale_streams();
            pipe.enter(true);
            connection.is_shared.set(true);
            connection.stake.take();
            Ok(Some(Shared::new(Self {
                held: held.clone(),
                seats: Cell::new(1),
                init_version,
                line: RefCell::default(),
                abandoned: Cell::default(),
                has_unsent: Cell::default(),
            })))
        })
    }

    /// Nobody waits for a reply any more. So stopping what is still running can harm no task.
    pub fn close(&self) {
        let connection = &self.held.connection;
        if let Some(wire) = connection.link().wire().filter(|_| connection.is_open())
            && let Some(pipe) = wire.driver().pipe()
        {
            if self.abandoned.get() > 0 {
                self.exchange(pipe);
            }
            match self.line.take().len().checked_sub(1) {
                None => pipe.leave(),
                Some(queued) => {
                    Runtime::task().call.detached.replace(wire.driver().socket().and_then(system::detach));
                    connection.interrupt(queued);
                }
            }
        }
        connection.is_shared.set(false);
        connection.end_call();
    }

    /// Whether a new read would have only wanted ones before it.
    #[inline]
    pub fn is_sound(&self) -> bool {
        self.abandoned.get() == 0 && self.held.connection.is_usable()
    }

    /// When the read that is first in line was sent.
    #[inline]
    pub fn busy_since(&self) -> Option<Nanos> {
        self.line.borrow().front().map(|first| first.sent_at)
    }

    /// Sends a plain read with those effects, and waits for its flight to end.
    pub fn carry(&self, wire: &Wire, passenger: &Passenger, effects: Effects, describes: bool) -> Waited<Flight> {
        let (runtime, connection) = (Runtime::get(), &self.held.connection);
        let (task, sent_at) = (runtime.current(), now());
        runtime.check(&task)?;
        connection.update(|record| record.note(effects));
        let flight = passenger.send(&connection.update_plans(Plans::take_garbage), describes).into();
        let rider = Shared::new(Rider { task: Some(task.clone()).into(), flight, sent_at });
        self.line.borrow_mut().push_back(rider.clone());
        let pipe = passenger.pipe();
        self.has_unsent.set(pipe.flush());
        // libpq reads while it cannot send, and the socket then no longer shows that.
        self.distribute(pipe);
        if self.has_unsent.get() {
            self.wake_reader();
        }
        let outcome = self.wait(&runtime, &task, &rider, wire, pipe);
        rider.task.take();
        if !rider.flight.borrow().has_ended() {
            self.abandoned.update(|count| count + 1);
            self.wake_reader();
        } else if outcome.is_err() {
            self.drop_flight(&rider);
        }
        if Observer::are_any() {
            connection.note_driver_time(now() - sent_at, true);
        }
        outcome.map(|()| rider.flight.take())
    }

    fn wait(&self, runtime: &Runtime, task: &Shared<Task>, rider: &Rider, wire: &Wire, pipe: Pipe) -> Waited<()> {
        while !rider.flight.borrow().has_ended() {
            if !self.reader().is_some_and(|reader| reader.is(task)) {
                runtime.park(task, Wait::Line("the reads that are ahead of its own on a shared connection"))?;
                continue;
            }
            let events = if self.has_unsent.get() { libc::POLLIN | libc::POLLOUT } else { libc::POLLIN };
            if let Some(fd) = wire.driver().socket() {
                runtime.watch(task, &mut [libc::pollfd { fd, events, revents: 0 }], NEVER)?;
            }
            self.exchange(pipe);
        }
        Ok(())
    }

    fn reader(&self) -> Option<Shared<Task>> {
        self.line.borrow().iter().find_map(|rider| rider.task.get())
    }

    fn wake_reader(&self) {
        if let Some(reader) = self.reader() {
            Runtime::with(|runtime| runtime.wake(&reader));
        }
    }

    /// Sends and receives what it can without waiting.
    fn exchange(&self, pipe: Pipe) {
        if self.has_unsent.get() {
            self.has_unsent.set(pipe.flush());
        }
        pipe.receive();
        self.distribute(pipe);
    }

    /// Wakes the tasks whose flights have ended, and the one that is now to watch the socket.
    fn distribute(&self, pipe: Pipe) {
        let mut has_moved = false;
        let next = || {
            let mut line = self.line.borrow_mut();
            pipe.advance(&mut line.front()?.flight.borrow_mut()).then_some(())?;
            line.pop_front()
        };
        while let Some(rider) = next() {
            has_moved = true;
            match rider.task.get() {
                Some(task) => Runtime::with(|runtime| runtime.wake(&task)),
                None => {
                    self.abandoned.update(|count| count - 1);
                    self.drop_flight(&rider);
                }
            }
        }
        if has_moved {
            self.wake_reader();
        }
    }

    fn drop_flight(&self, rider: &Rider) {
        let plans: Vec<Handle> = rider.flight.take().new_plan().into_iter().collect();
        self.held.connection.update_plans(|all| all.postpone(plans));
    }
}
