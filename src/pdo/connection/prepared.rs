//! A connection's prepared statements, and a `PDOStatement`'s hold on one of them.

use super::{Connection, Connections, Waited};
use crate::pdo::{
    driver::PreparedName,
    ffi::DriverHandle,
    keep::KeepStore,
    rules::{Health, ParamTypes, PreparedId, PreparedStatements},
};
use crate::sql::Effects;
use crate::zend::{Shared, Value, engine, exception, is_sweeping};

impl Connection {
    pub fn classify(&self, sql: &[u8]) -> Effects {
        self.all_prepared.borrow_mut().classify(&self.handle.readable(sql), self.handle.escapes_with_backslash())
    }

    /// `None` once the prepared statement has been closed, or its session is over.
    pub fn prepared_name(&self, id: PreparedId) -> Option<PreparedName> {
        self.all_prepared.borrow().prepared_name(id).filter(|_| self.is_open()).cloned()
    }

    pub fn has_prepared(&self, id: PreparedId) -> bool {
        self.is_open() && self.all_prepared.borrow().prepared_name(id).is_some()
    }

    /// `None` for a prepared statement that has gone with the session that it was made in.
    pub fn adopt_prepared(&self, prepared_name: PreparedName, epoch: u64) -> Option<PreparedId> {
        let exists = self.rules().prepares_locally() || epoch == self.epoch() && self.is_open();
        exists.then(|| self.all_prepared.borrow_mut().adopt(prepared_name))
    }

    pub fn update_prepared<T>(&self, change: impl FnOnce(&mut PreparedStatements<PreparedName>) -> T) -> T {
        change(&mut self.all_prepared.borrow_mut())
    }

    /// The prepared statements that the change leaves without a use are closed at once where that needs no answer, or else by the
    /// next call.
    pub(super) fn change_prepared<T>(&self, change: impl FnOnce(&mut PreparedStatements<PreparedName>) -> T) -> T {
        let result = self.update_prepared(change);
        self.close_prepared_if_silent();
        result
    }

    /// The server has no room for another prepared statement, so the caches of this process give theirs up. False if they have none.
    #[cold]
    pub fn make_room_for_prepared(&self) -> Waited<bool> {
        if self.change_prepared(PreparedStatements::give_up) {
            return Ok(true);
        }
        let others = Connections::all().into_iter().filter(|other| other.rules() == self.rules());
        let emptied = others.filter(|other| other.change_prepared(PreparedStatements::give_up)).count();
        let has_freed = KeepStore::with(KeepStore::close_everything) || emptied > 0;
        has_freed.then(KeepStore::let_server_notice).transpose().map(|_| has_freed)
    }

    /// Whether a statement may have to be prepared under earlier settings, or a request may end by taking its settings back.
    pub(super) fn may_prepare_later(&self) -> bool {
        self.rules().prepared_keep_settings && self.cache.is_some() && self.handle.can_share_prepared(&Value::null())
    }

    pub fn has_prepared_to_close(&self) -> bool {
        !self.all_prepared.borrow().garbage().is_empty()
    }

    /// Whether those can wait for a statement that takes them along, or for the reset that ends the request.
    #[inline]
    pub(super) fn closes_prepared_later(&self) -> bool {
        let is_reset_due = || self.permit.is_some() && !self.handle.is_behind_pooler();
        self.rules().answers_closing
            && (is_reset_due() || self.has_postponed())
            && !PreparedName::must_be_closed(self.all_prepared.borrow().garbage())
    }

    pub fn close_prepared_if_silent(&self) {
        if self.has_prepared_to_close() && !self.rules().answers_closing && !self.is_in_call() {
            exception::set_aside(|| engine::quietly(|| self.close_prepared()));
        }
    }

    /// Waits if the server answers that. The prepared statements of a connection that belongs to the parent process stay.
    pub fn close_prepared(&self) {
        let mut prepared_names = self.update_prepared(PreparedStatements::take_garbage);
        match (self.state().health(), self.handle.guard()) {
            (Health::Inherited, _) => return,
            (Health::Open, Some(guard)) => guard.driver().close_prepared(&mut prepared_names),
            _ => DriverHandle::drop_prepared(&mut prepared_names),
        }
        self.update_prepared(|all_prepared| all_prepared.postpone(prepared_names));
    }
}

pub struct PreparedRef {
    pub(super) connection: Shared<Connection>,
    /// `None` once something else has taken the duty to give it back.
    pub(super) prepared: Option<PreparedId>,
}

impl PreparedRef {
    /// Hands a prepared statement that a `PDOStatement` has made in that epoch over to its connection. `None` if it is gone already.
    pub fn of_new(connection: &Shared<Connection>, prepared_name: PreparedName, epoch: u64) -> Option<Self> {
        connection
            .adopt_prepared(prepared_name, epoch)
            .map(|prepared| Self { connection: connection.clone(), prepared: Some(prepared) })
    }

    pub fn is_valid(&self) -> bool {
        self.prepared.is_some_and(|prepared| self.connection.has_prepared(prepared))
    }

    pub fn is_from(&self, connection: &Connection) -> bool {
        self.connection.is(connection)
    }

    /// `None` unless a new `PDOStatement` can use the prepared statement.
    pub fn prepared_name(&self) -> Option<PreparedName> {
        self.connection.prepared_name(self.prepared?).filter(PreparedName::is_available)
    }

    pub fn has_lapsed(&self) -> bool {
        self.prepared.is_some_and(|prepared| self.connection.all_prepared.borrow().has_lapsed(prepared))
    }

    /// `None` once the prepared statement is gone.
    pub fn with_param_types<T>(&self, access: impl FnOnce(&mut ParamTypes) -> T) -> Option<T> {
        self.connection.update_prepared(|all_prepared| all_prepared.param_types(self.prepared?).map(access))
    }

    /// Every `PDOStatement` that has this prepared statement prepares again before it next runs.
    pub fn invalidate(&self) {
        if let Some(prepared) = self.prepared {
            self.connection.change_prepared(|all_prepared| all_prepared.invalidate(prepared));
        }
    }
}

impl Drop for PreparedRef {
    fn drop(&mut self) {
        if let Some(prepared) = self.prepared.filter(|_| !is_sweeping()) {
            self.connection.change_prepared(|all_prepared| all_prepared.release(prepared));
        }
    }
}
