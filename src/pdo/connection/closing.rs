//! The ends of a connection: an interrupted call, its pool dropping it, a fatal error, a fork, and PHP freeing its handle.

use super::Connection;
use crate::pdo::rules::{ConnectionState, PreparedStatements};
use crate::pool::{Nanos, SECOND};
use crate::runtime::{Job, Kind, Runtime, Task, system};
use crate::sql::Stake;
use crate::zend::{Shared, engine, exception};

/// How long a script without tasks waits for the answer to a reset before it closes that connection.
const LONGEST_FAREWELL: Nanos = SECOND / 2;

impl Connection {
    /// A call was interrupted, and its reply must reach nobody. That many more statements have been sent behind it.
    #[cold]
    pub fn interrupt(&self, queued: usize) {
        if self.update(|state| state.interrupt(self.rules())) {
            self.cut_off(queued);
        }
        Runtime::task().call.detached.take();
    }

    /// Shuts the socket down, and has the server stop the query.
    fn cut_off(&self, queued: usize) {
        let socket = Runtime::task().call.detached.take();
        if let Some(socket) = self.handle().socket() {
            system::sever(socket);
        }
        let may_stop = !self.is_pinging.get() && self.stake.get() != Some(Stake::Commit);
        if let Some(rest) = may_stop.then(|| self.handle().cancel(socket, queued)).flatten() {
            self.cancellation.set(Runtime::get().spawn(Kind::Cleanup, Job::Native(rest)));
        }
    }

    pub fn take_cancellation(&self) -> Option<Shared<Task>> {
        self.cancellation.take()
    }

    /// Its pool has no more use for it. If the object goes too, PDO will close a session that has nothing under way.
    pub fn retire(&self, is_last_reference: bool) {
        self.permit.take();
        self.give_up_reset();
        self.lose_last_task();
        self.init.take();
        if !is_last_reference || self.in_transaction() || self.status().is_busy {
            self.end_session();
        }
    }

    /// PDO would wait for the answer to a reset for as long as it takes, and a server logs a client that leaves before its answer.
    fn give_up_reset(&self) {
        let Some(socket) = self.handle().socket().filter(|_| self.is_resetting.take() && self.is_open()) else {
            return;
        };
        system::is_readable(socket, if Runtime::is_in_use() { 0 } else { LONGEST_FAREWELL });
        self.handle().drop_arrived_answers();
        if self.status().is_busy {
            system::sever(socket);
        }
    }

    /// The session ends now, even if a statement or the script keeps the object. Under a call, it ends when that returns.
    pub fn end_session(&self) {
        let is_running = self.is_in_call() || self.status().is_busy;
        if self.update(ConnectionState::retire) {
            if is_running {
                self.cut_off(0);
            }
            if !self.is_in_call() {
                self.hang_up();
            }
        }
    }

    #[cold]
    pub(super) fn hang_up(&self) {
        let Some(guard) = self.handle().guard() else { return };
        exception::set_aside(|| {
            engine::quietly(|| {
                self.unread.cut(Some(&guard));
                guard.driver().hang_up();
            });
        });
    }

    /// This is a forked child, and the connection is the parent's.
    pub fn disown(&self) {
        if self.is_in_call() {
            self.handle().forget_unfinished_results();
        }
        if let Some(socket) = self.handle().socket() {
            system::disconnect_copy(socket);
        }
        self.update(ConnectionState::disown);
    }

    /// Whether the main script may go on with it after a fatal error, if no task that has died has it.
    pub fn can_survive(&self) -> bool {
        self.is_usable() && !self.is_orphaned() && !self.is_held_by_other(Runtime::get().main())
    }

    /// Its user has died with a fatal error.
    pub fn abandon(&self) {
        self.lose_last_task();
        self.init.take();
        if self.is_in_call() {
            self.handle().forget_unfinished_results();
            self.interrupt(0);
        }
        self.end_session();
        self.update(ConnectionState::forget_calls);
        self.runs.set(0);
    }

    /// A persistent session is losing its last object. Prepared statements can be closed only after the rollback that PDO would make.
    pub fn leave_clean(&self) {
        self.end_plain_sessions();
        let clean = || if self.in_transaction() { self.roll_back() } else { Ok(()) }.and_then(|()| self.drain());
        exception::set_aside(|| exception::ignore(self.shielded(clean)));
    }

    /// PHP is about to free the handle, or has connected it anew.
    pub(super) fn close(&self) {
        self.give_up_reset();
        self.lose_last_task();
        self.end_plain_sessions();
        self.unread.cut(None);
        while let Some(leftover) = self.unread.next_leftover() {
            self.discard(leftover);
        }
        self.change_prepared(PreparedStatements::forget);
        self.update(ConnectionState::free);
        self.close_prepared();
        self.settings.clear();
        self.init.take();
        self.holder.take();
        self.unconfirmed.take();
        self.attributes.forget();
    }
}
