//! The request's connections, found by their handles.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use foldhash::HashMap;

use super::Connection;
use crate::pdo::{
    driver::Refusal,
    ffi::{Dbh, DbhKey, DriverHandle},
};
use crate::runtime::Runtime;
use crate::zend::{Result, Shared, Slot, Value, request_local};

#[derive(Default)]
pub struct Connections {
    all: RefCell<HashMap<DbhKey, Shared<Connection>>>,
    /// A pool asks for the same one several times in a row.
    latest: Slot<Shared<Connection>>,
    /// Set by the first use of PDO with tasks, pools or resets. Until then every call takes its stock path.
    is_watching: Cell<bool>,
    /// Some connection may have been used before that.
    has_unseen: Cell<bool>,
    /// Some handle is one that we may keep, whose calls we see even while the others are unwatched.
    has_own: Cell<bool>,
}
request_local!(Connections);

impl Connections {
    pub fn are_unwatched() -> bool {
        !Self::with_existing(|connections| connections.is_watching.get()).unwrap_or(false) && !Runtime::is_in_use()
    }

    /// Whether every call of a PDO can take its stock path.
    pub fn are_all_stock() -> bool {
        Self::are_unwatched() && Self::with_existing(|connections| connections.has_own.get()) != Some(true)
    }

    /// Whether the calls of that object can.
    pub fn is_stock(object: &Value) -> bool {
        Self::are_unwatched() && !Dbh::of(object).is_some_and(Dbh::is_ours)
    }

    pub fn watch() {
        Self::with(|connections| connections.is_watching.set(true));
    }

    /// Comes before a call of a PDO.
    pub fn watch_if_due() {
        if Runtime::is_in_use() {
            Self::watch();
        }
    }

    /// A script is about to have its first task, which must join the transactions that it has begun unwatched.
    pub fn prepare_for_tasks() {
        if Self::with_existing(|all| all.has_unseen.replace(all.has_unseen.get() && !all.is_watching.get()))
            == Some(true)
        {
            for connection in Self::all().into_iter().filter(|connection| connection.in_transaction()) {
                Self::watch();
                connection.catch_up();
            }
        }
    }

    pub fn note_unwatched() {
        Self::with(|connections| connections.has_unseen.set(true));
    }

    pub fn all() -> Vec<Shared<Connection>> {
        Self::with(|connections| connections.all.borrow().values().cloned().collect())
    }

    #[inline]
    pub fn by_key(key: DbhKey) -> Option<Shared<Connection>> {
        Self::with_existing(|connections| {
            let latest = connections.latest.peek(|latest| (latest.handle().key() == key).then(|| latest.clone()));
            latest.flatten().or_else(|| connections.look_up(key))
        })?
    }

    #[inline(never)]
    fn look_up(&self, key: DbhKey) -> Option<Shared<Connection>> {
        let found = self.all.borrow().get(&key).cloned();
        found.inspect(|found| self.latest.set(found.clone()))
    }

    /// The connection of a PDO object that we have met.
    pub fn find(object: &Value) -> Option<Shared<Connection>> {
        Self::by_key(Dbh::of(object)?.key())
    }

    /// Registers the object's connection, unless it is known.
    pub fn of(object: &Value) -> std::result::Result<Shared<Connection>, Refusal> {
        Self::find(object).map_or_else(|| Self::register(object), Ok)
    }

    /// `None` for an object that we leave to stock PDO. A driver whose structs we cannot trust is not safe there.
    pub fn if_supported(object: &Value) -> Result<Option<Shared<Connection>>> {
        match Self::of(object) {
            Err(refusal @ Refusal::Mismatch(..)) => Err(refusal.throw()),
            found => Ok(found.ok()),
        }
    }

    /// Every object of a persistent handle must come here, so that the connection lasts until the last one is freed.
    #[cold]
    pub fn register(object: &Value) -> std::result::Result<Shared<Connection>, Refusal> {
        DriverHandle::of(object).map(Self::of_handle)
    }

    pub fn of_handle(handle: Rc<DriverHandle>) -> Shared<Connection> {
        let connections = Self::get();
        connections.has_own.update(|has| has || handle.dbh().is_ours());
        connections.all.borrow_mut().entry(handle.key()).or_insert_with(|| Connection::new(handle)).clone()
    }

    /// PHP is about to free the handle, or has connected it anew.
    pub fn unregister(connection: &Connection) {
        connection.close();
        let entry = Self::get().all.borrow_mut().remove(&connection.handle().key());
        drop((entry, Self::get().latest.take()));
    }
}
