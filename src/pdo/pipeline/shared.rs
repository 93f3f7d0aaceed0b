//! One connection that carries the reads of several tasks at once.
//!
//! Replies come in the order of sending. The first task in the queue that still wants its own watches the socket for all.

use std::{
    cell::{Cell, RefCell},
    collections::VecDeque,
};

use crate::api::pool::Observer;
use crate::pdo::{
    connection::Waited,
    driver::{PipelineMode, Reply, Wire},
    ffi::HandleGuard,
    pool::LeasedConnection,
    rules::{ConnectionState, Handover},
};
use crate::pool::{MILLISECOND, Nanos};
use crate::runtime::{Runtime, Task, Wait, now, system};
use crate::zend::{Shared, Slot};

/// The reads behind one that has taken this long go elsewhere. It may be waiting for a lock.
const STUCK: Nanos = 250 * MILLISECOND;

struct PendingQuery {
    /// Empty once it has given up.
    task: Slot<Shared<Task>>,
    reply: RefCell<Option<Reply>>,
    has_ended: Cell<bool>,
    /// It is to stop waiting, and to get another connection.
    is_diverted: Cell<bool>,
    sent_at: Nanos,
}

pub struct SharedPipeline {
    pub leased: LeasedConnection,
    /// How many tasks are in it.
    pub(super) slots: Cell<usize>,
    /// Which attributes its connection has. It cannot be given others meanwhile.
    pub(super) init_version: u64,
    queue: RefCell<VecDeque<Shared<PendingQuery>>>,
    /// When the last reply has ended.
    moved_at: Cell<Nanos>,
    /// How many in the queue have given up.
    abandoned: Cell<usize>,
    /// A task is letting the others that are ready add their reads, and will then send all.
    is_gathering: Cell<bool>,
    has_unsent: Cell<bool>,
}

impl SharedPipeline {
    /// The calling task must have the connection, and gets the first slot. `None` if that cannot be shared.
    pub(super) fn open(leased: &LeasedConnection, init_version: u64) -> Waited<Option<Shared<Self>>> {
        let connection = &leased.connection;
        let Some(guard) = connection.handle().guard() else { return Ok(None) };
        let is_free = || connection.is_usable() && !connection.is_in_call() && connection.pin_reasons().is_empty();
        let Some(wire) = guard.driver().wire().filter(|wire| is_free() && wire.can_be_shared()) else {
            return Ok(None);
        };
        connection.save_last_task()?;
        connection.exclusively(|| {
            if !is_free()
                || connection.unread.has_leftovers()
                || connection.update(ConnectionState::begin_call).is_err()
            {
                return Ok(None);
            }
            guard.driver().prepare_for_cancelling();
            guard.driver().close_stale_streams();
            wire.enter();
            connection.is_shared.set(true);
            connection.stake.take();
            if connection.rules().has_one_result_at_a_time {
                connection.handover.update(Handover::after_sharing);
            }
            Ok(Some(Shared::new(Self {
                leased: leased.clone(),
                slots: Cell::new(1),
                init_version,
                queue: RefCell::default(),
                moved_at: Cell::default(),
                abandoned: Cell::default(),
                is_gathering: Cell::default(),
                has_unsent: Cell::default(),
            })))
        })
    }

    /// Nobody waits for a reply any more. So stopping what is still running can harm no task.
    pub fn close(&self) {
        let connection = &self.leased.connection;
        if let Some(guard) = connection.handle().guard().filter(|_| connection.is_open())
            && let Some(wire) = guard.driver().wire()
        {
            if self.abandoned.get() > 0 {
                self.exchange(wire);
            }
            match self.queue.take().len().checked_sub(1) {
                None => wire.leave(),
                Some(queued) => {
                    let socket = guard.driver().socket().filter(|_| connection.rules().cancels_by_socket);
                    Runtime::task().call.detached.replace(socket.and_then(system::detach));
                    connection.interrupt(queued);
                }
            }
        }
        connection.is_shared.set(false);
        connection.end_call();
        connection.close_prepared_if_silent();
    }

    /// Whether a new read would have only wanted ones before it, and find the session as it should.
    pub fn is_sound(&self) -> bool {
        let connection = &self.leased.connection;
        self.abandoned.get() == 0 && connection.is_usable() && !connection.state().needs_reset()
    }

    /// When the read that is first in the queue was sent.
    pub fn busy_since(&self) -> Option<Nanos> {
        self.queue.borrow().front().map(|first| first.sent_at)
    }

    pub fn is_stuck(&self, now: Nanos) -> bool {
        self.busy_since().is_some_and(|sent_at| now.saturating_sub(sent_at.max(self.moved_at.get())) >= STUCK)
    }

    /// Comes before a batch is sent. The Sync that ends an aborted one is answered soon, and another task may be the one that reads that.
    pub fn wait_until_ready(&self, guard: &HandleGuard, mode: PipelineMode) -> Waited<()> {
        let runtime = Runtime::get();
        runtime.check(&runtime.current())?;
        while mode.is_aborted() && self.busy_since().is_some() {
            runtime.sleep(MILLISECOND)?;
            guard.driver().wire().inspect(|wire| self.exchange(*wire));
        }
        Ok(())
    }

    /// Sends what the driver has just queued, and waits for the end of that reply. `None` if it is stuck behind another, and
    /// `has_way_round` has said that some other connection is not.
    pub fn await_reply(
        &self,
        guard: &HandleGuard,
        reply: Reply,
        has_way_round: &dyn Fn() -> bool,
    ) -> Waited<Option<Reply>> {
        let Some(wire) = guard.driver().wire() else { return Ok(None) };
        let (runtime, sent_at) = (Runtime::get(), now());
        let task = runtime.current();
        let query = Shared::new(PendingQuery {
            task: Some(task.clone()).into(),
            reply: Some(reply).into(),
            has_ended: Cell::default(),
            is_diverted: Cell::default(),
            sent_at,
        });
        self.queue.borrow_mut().push_back(query.clone());
        let outcome = self.send(&runtime, wire).and_then(|()| self.wait(&runtime, &task, &query, guard, has_way_round));
        query.task.take();
        if !query.has_ended.get() {
            self.abandoned.update(|count| count + 1);
            self.wake_reader();
        } else if outcome.is_err() {
            self.drop_reply(&query);
        }
        if Observer::are_any() {
            self.leased.connection.note_driver_time(now() - sent_at, true);
        }
        outcome.map(|()| query.has_ended.get().then(|| query.reply.take()).flatten())
    }

    /// The reads of all the tasks that are ready leave in one write.
    fn send(&self, runtime: &Runtime, wire: &dyn Wire) -> Waited<()> {
        if self.is_gathering.replace(true) {
            return Ok(());
        }
        let outcome = if runtime.has_ready_tasks() { runtime.suspend() } else { Ok(()) };
        self.is_gathering.set(false);
        self.has_unsent.set(wire.flush());
        // libpq reads while it cannot send, and the socket then no longer shows that.
        self.distribute(wire);
        if self.has_unsent.get() {
            self.wake_reader();
        }
        outcome
    }

    fn wait(
        &self,
        runtime: &Runtime,
        task: &Shared<Task>,
        query: &PendingQuery,
        guard: &HandleGuard,
        has_way_round: &dyn Fn() -> bool,
    ) -> Waited<()> {
        while !query.has_ended.get() && !query.is_diverted.get() {
            if !self.reader().is_some_and(|reader| reader.is(task)) {
                runtime.park(task, Wait::Queue("the reads that are ahead of its own on a shared connection"))?;
                continue;
            }
            let events = if self.has_unsent.get() { libc::POLLIN | libc::POLLOUT } else { libc::POLLIN };
            if let Some(fd) = guard.driver().socket() {
                runtime.watch(task, &mut [libc::pollfd { fd, events, revents: 0 }], now() + STUCK)?;
            }
            guard.driver().wire().inspect(|wire| self.exchange(*wire));
            if !query.has_ended.get() && self.is_stuck(now()) && has_way_round() {
                self.divert(runtime);
            }
        }
        Ok(())
    }

    #[cold]
    fn divert(&self, runtime: &Runtime) {
        for query in self.queue.borrow().iter().skip(1) {
            query.is_diverted.set(true);
            query.task.get().inspect(|task| runtime.wake(task));
        }
    }

    fn reader(&self) -> Option<Shared<Task>> {
        self.queue.borrow().iter().find_map(|query| query.task.get())
    }

    fn wake_reader(&self) {
        if let Some(reader) = self.reader() {
            Runtime::with(|runtime| runtime.wake(&reader));
        }
    }

    /// Sends and receives what it can without waiting.
    fn exchange(&self, wire: &dyn Wire) {
        if self.has_unsent.get() {
            self.has_unsent.set(wire.flush());
        }
        wire.receive();
        self.distribute(wire);
    }

    /// Wakes the tasks whose replies have ended, and the one that is now to watch the socket.
    fn distribute(&self, wire: &dyn Wire) {
        let mut has_moved = false;
        let next = || {
            let mut queue = self.queue.borrow_mut();
            wire.advance(queue.front()?.reply.borrow_mut().as_mut()?).then_some(())?;
            queue.pop_front()
        };
        while let Some(query) = next() {
            has_moved = true;
            query.has_ended.set(true);
            match query.task.get() {
                Some(task) => Runtime::with(|runtime| runtime.wake(&task)),
                None => {
                    self.abandoned.update(|count| count - 1);
                    self.drop_reply(&query);
                }
            }
        }
        if has_moved {
            self.moved_at.set(now());
            self.wake_reader();
        }
    }

    fn drop_reply(&self, query: &PendingQuery) {
        let all_prepared = query.reply.take().map(Reply::into_new_prepared).unwrap_or_default();
        self.leased.connection.update_prepared(|all| all.postpone(all_prepared));
    }
}
