//! The calls on a handle that may wait or run PHP code.

use std::{cell::Cell, ffi::c_int, ptr};

use super::{dbh::Dbh, handle::DriverHandle, kept_driver::stock_methods};
use crate::pdo::{
    driver::{Driver, stock_attribute},
    rules::Rules,
};
use crate::zend::{
    Result, Value, sys,
    wrap::{Recording, WrappedCall},
};

impl DriverHandle {
    /// `None` once the handle is gone. A persistent one outlives its last object, so it serves while that is being freed.
    pub fn guard(&self) -> Option<HandleGuard<'_>> {
        let object = self.object();
        if self.is_revoked() || object.is_none() && !self.dbh().outlives_request() {
            return None;
        }
        self.guards.update(|guards| guards + 1);
        Some(HandleGuard { handle: self, raw: Cell::new(self.dbh().raw()), object })
    }
}

/// Keeps a handle alive, so that a call on it may wait or run PHP code.
pub struct HandleGuard<'a> {
    pub(super) handle: &'a DriverHandle,
    raw: Cell<*mut sys::pdo_dbh_t>,
    pub(super) object: Option<Value>,
}

impl Drop for HandleGuard<'_> {
    fn drop(&mut self) {
        self.handle.guards.update(|guards| guards - 1);
    }
}

/// A call of a driver's method that every connection of a pool must get.
pub struct Callback {
    recording: Recording,
    rules: &'static Rules,
}

impl Callback {
    pub fn arguments(&self) -> &Value {
        &self.recording.args
    }
}

impl HandleGuard<'_> {
    /// The guard keeps its handle alive, and the constructor refuses to replace that meanwhile.
    pub fn driver(&self) -> &dyn Driver {
        &*self.handle.driver
    }

    pub fn dbh(&self) -> Dbh<'_> {
        // SAFETY: the handle lives as long as the guard.
        unsafe { Dbh::at(&self.raw) }
    }

    pub(super) fn methods(&self) -> &sys::pdo_dbh_methods {
        // SAFETY: a connected handle has its driver's table.
        unsafe { stock_methods(self.raw.get()) }
    }

    /// The number of rows changed, unless the driver has failed.
    pub fn exec(&self, sql: &Value) -> Option<i64> {
        sql.as_bytes()?;
        // SAFETY: here and below, these are the arguments that PDO passes.
        Some(unsafe { self.methods().doer?(self.raw.get(), sql.address() as *const _) }).filter(|count| *count != -1)
    }

    pub fn quote(&self, text: &Value, kind: i64) -> Option<Value> {
        text.as_bytes()?;
        // SAFETY: as in `exec`. The driver returns null or a string of ours.
        unsafe {
            Some(Value::own_string(
                self.methods().quoter?(self.raw.get(), text.address() as *const _, kind as _).as_mut()?,
            ))
        }
    }

    pub fn last_insert_id(&self, name: Option<&Value>) -> Option<Value> {
        let name = name.filter(|name| name.is_string()).map_or(0, Value::address);
        // SAFETY: as in `quote`.
        unsafe { Some(Value::own_string(self.methods().last_id?(self.raw.get(), name as *const _).as_mut()?)) }
    }

    fn transact(&self, method: fn(&sys::pdo_dbh_methods) -> sys::pdo_dbh_txn_func) -> bool {
        // SAFETY: as in `exec`.
        method(self.methods()).is_some_and(|method| unsafe { method(self.raw.get()) })
    }

    /// This and the next two are the stock driver's, and leave their error in the handle.
    pub fn stock_begin(&self) -> bool {
        self.transact(|methods| methods.begin)
    }

    pub fn stock_commit(&self) -> bool {
        self.transact(|methods| methods.commit)
    }

    pub fn stock_roll_back(&self) -> bool {
        self.transact(|methods| methods.rollback)
    }

    /// The driver's status and answer. The status is 0 for an attribute that it does not know, and -1 for an error.
    pub fn attribute(&self, attribute: i64) -> (c_int, Value) {
        // SAFETY: the handle is connected.
        unsafe { stock_attribute(self.raw.get(), attribute) }
    }

    pub fn set_attribute(&self, attribute: i64, value: &Value) -> bool {
        // SAFETY: as in `exec`. The driver only reads the value.
        self.methods().set_attribute.is_some_and(|set| unsafe { set(self.raw.get(), attribute, value.as_ptr()) })
    }

    /// This connection's object, if the call is of a method of a PDO that has the same driver.
    fn peer_of(&self, call: &WrappedCall) -> Option<&Value> {
        let this = call.args.this();
        self.object.as_ref().filter(|_| Dbh::of(&this).and_then(Dbh::driver_name) == self.dbh().driver_name())
    }

    /// Makes the call on this connection's own PDO object.
    pub fn proceed(&self, call: &WrappedCall) {
        if let Some(object) = self.peer_of(call) {
            // SAFETY: the object is a PDO of the driver whose method this is.
            unsafe { call.proceed_on(object) };
        }
    }

    pub fn record(&self, call: &WrappedCall) -> Option<Callback> {
        self.peer_of(call).map(|_| Callback { recording: call.record(), rules: self.handle.rules() })
    }

    pub fn replay(&self, callback: &Callback) -> Result<()> {
        match self.object.as_ref().filter(|_| ptr::eq(callback.rules, self.handle.rules())) {
            // SAFETY: it was recorded on a PDO of this driver.
            Some(object) => unsafe { callback.recording.replay(object) }.map(drop),
            None => Ok(()),
        }
    }
}
