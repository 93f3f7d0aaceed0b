//! One PostgreSQL connection that carries the reads of several tasks at once.
//!
//! Replies come in the order of sending. The first task in the queue that still wants its own watches the socket for all.

use std::{
    cell::{Cell, RefCell},
    collections::VecDeque,
};

use crate::api::pool::Observer;
use crate::pdo::{
    connection::Waited,
    driver::{PipelineBatch, PipelineMode, PipelinedStmt, PreparedName},
    ffi::HandleGuard,
    pool::LeasedConnection,
    rules::{Attempt, ConnectionState, PreparedStatements},
};
use crate::pool::{MILLISECOND, NEVER, Nanos};
use crate::runtime::{Runtime, Task, Wait, now, system};
use crate::sql::Effects;
use crate::zend::{Shared, Slot};

struct PendingQuery {
    /// Empty once it has given up.
    task: Slot<Shared<Task>>,
    batch: RefCell<PipelineBatch>,
    sent_at: Nanos,
}

pub struct SharedPipeline {
    pub leased: LeasedConnection,
    /// How many tasks are in it.
    pub(super) slots: Cell<usize>,
    /// Which attributes its connection has. It cannot be given others meanwhile.
    pub(super) init_version: u64,
    queue: RefCell<VecDeque<Shared<PendingQuery>>>,
    /// How many in the queue have given up.
    abandoned: Cell<usize>,
    has_unsent: Cell<bool>,
}

impl SharedPipeline {
    /// The calling task must have the connection, and gets the first slot. `None` if that cannot be shared.
    pub(super) fn open(leased: &LeasedConnection, init_version: u64) -> Waited<Option<Shared<Self>>> {
        let connection = &leased.connection;
        let Some(guard) = connection.handle().guard() else { return Ok(None) };
        let is_free = || connection.is_usable() && !connection.is_in_call() && connection.pin_reasons().is_empty();
        let Some(mode) = guard.driver().pipeline_mode().filter(|mode| is_free() && mode.can_be_shared()) else {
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
            mode.enter(true);
            connection.is_shared.set(true);
            connection.stake.take();
            Ok(Some(Shared::new(Self {
                leased: leased.clone(),
                slots: Cell::new(1),
                init_version,
                queue: RefCell::default(),
                abandoned: Cell::default(),
                has_unsent: Cell::default(),
            })))
        })
    }

    /// Nobody waits for a reply any more. So stopping what is still running can harm no task.
    pub fn close(&self) {
        let connection = &self.leased.connection;
        if let Some(guard) = connection.handle().guard().filter(|_| connection.is_open())
            && let Some(mode) = guard.driver().pipeline_mode()
        {
            if self.abandoned.get() > 0 {
                self.exchange(mode);
            }
            match self.queue.take().len().checked_sub(1) {
                None => mode.leave(),
                Some(queued) => {
                    Runtime::task().call.detached.replace(guard.driver().socket().and_then(system::detach));
                    connection.interrupt(queued);
                }
            }
        }
        connection.is_shared.set(false);
        connection.end_call();
    }

    /// Whether a new read would have only wanted ones before it.
    pub fn is_sound(&self) -> bool {
        self.abandoned.get() == 0 && self.leased.connection.is_usable()
    }

    /// When the read that is first in the queue was sent.
    pub fn busy_since(&self) -> Option<Nanos> {
        self.queue.borrow().front().map(|first| first.sent_at)
    }

    /// Comes before `send`. The Sync that ends an aborted batch is answered soon, and another task may be the one that reads that.
    pub fn wait_until_ready(&self, mode: PipelineMode) -> Waited<()> {
        let runtime = Runtime::get();
        runtime.check(&runtime.current())?;
        while mode.is_aborted() && self.busy_since().is_some() {
            runtime.sleep(MILLISECOND)?;
            self.exchange(mode);
        }
        Ok(())
    }

    /// Sends a plain read with those effects, and waits for its batch to end.
    pub fn send(
        &self,
        guard: &HandleGuard,
        pipelined: &PipelinedStmt,
        effects: Effects,
        attempt: &Attempt<PreparedName>,
    ) -> Waited<PipelineBatch> {
        let (runtime, connection) = (Runtime::get(), &self.leased.connection);
        let (task, mode) = (runtime.current(), pipelined.pipeline_mode());
        let sent_at = now();
        connection.update(|state| state.note(effects));
        let mut riders = connection.riders_for_sharing();
        let batch =
            pipelined.send(&connection.update_prepared(PreparedStatements::take_garbage), attempt, &riders).into();
        let query = Shared::new(PendingQuery { task: Some(task.clone()).into(), batch, sent_at });
        self.queue.borrow_mut().push_back(query.clone());

        self.has_unsent.set(mode.flush());
        // libpq reads while it cannot send, and the socket then no longer shows that.
        self.distribute(mode);
        if self.has_unsent.get() {
            self.wake_reader();
        }
        let outcome = self.wait(&runtime, &task, &query, guard, mode);
        query.task.take();
        if !query.batch.borrow().has_ended() {
            self.abandoned.update(|count| count + 1);
            self.wake_reader();
        } else if outcome.is_err() {
            self.drop_batch(&query);
        }
        if Observer::are_any() {
            connection.note_driver_time(now() - sent_at, true);
        }
        outcome?;
        let mut batch = query.batch.take();
        batch.answer(&mut riders);
        riders
            .ahead
            .first()
            .and_then(|rider| rider.answer.as_ref())
            .inspect(|version| _ = connection.confirm_code_version(version));
        Ok(batch)
    }

    fn wait(
        &self,
        runtime: &Runtime,
        task: &Shared<Task>,
        query: &PendingQuery,
        guard: &HandleGuard,
        mode: PipelineMode,
    ) -> Waited<()> {
        while !query.batch.borrow().has_ended() {
            if !self.reader().is_some_and(|reader| reader.is(task)) {
                runtime.park(task, Wait::Queue("the reads that are ahead of its own on a shared connection"))?;
                continue;
            }
            let events = if self.has_unsent.get() { libc::POLLIN | libc::POLLOUT } else { libc::POLLIN };
            if let Some(fd) = guard.driver().socket() {
                runtime.watch(task, &mut [libc::pollfd { fd, events, revents: 0 }], NEVER)?;
            }
            self.exchange(mode);
        }
        Ok(())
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
    fn exchange(&self, mode: PipelineMode) {
        if self.has_unsent.get() {
            self.has_unsent.set(mode.flush());
        }
        mode.receive();
        self.distribute(mode);
    }

    /// Wakes the tasks whose batches have ended, and the one that is now to watch the socket.
    fn distribute(&self, mode: PipelineMode) {
        let mut has_moved = false;
        let next = || {
            let mut queue = self.queue.borrow_mut();
            mode.advance(&mut queue.front()?.batch.borrow_mut()).then_some(())?;
            queue.pop_front()
        };
        while let Some(query) = next() {
            has_moved = true;
            match query.task.get() {
                Some(task) => Runtime::with(|runtime| runtime.wake(&task)),
                None => {
                    self.abandoned.update(|count| count - 1);
                    self.drop_batch(&query);
                }
            }
        }
        if has_moved {
            self.wake_reader();
        }
    }

    fn drop_batch(&self, query: &PendingQuery) {
        let all_prepared = query.batch.take().take_new_prepared();
        self.leased.connection.update_prepared(|all| all.postpone(all_prepared));
    }
}
