//! The way to a connected handle that stays safe after PHP has freed it.

use std::{
    borrow::Cow,
    cell::{Cell, RefCell},
    os::fd::{OwnedFd, RawFd},
    ptr,
    rc::Rc,
};

use foldhash::HashMap;

use super::{
    dbh::{Dbh, DbhKey, DbhPointer},
    errors::Failure,
    stmt::{STATEMENT, Stmt},
};
use crate::pdo::{
    driver::{CancelWork, Driver, DriverKind, PreparedName, Refusal, StmtView, finalize},
    rules::{DriverStatus, Rules},
};
use crate::sql::Charset;
use crate::zend::{Value, engine, request_local, sys};

pub struct DriverHandle {
    pointer: DbhPointer,
    key: DbhKey,
    pub(super) kind: &'static DriverKind,
    /// It must not be called once the handle is gone.
    pub(super) driver: Rc<dyn Driver>,
    /// The PDO objects that are known to have the handle. Only a persistent one has several. It is revoked with the last.
    objects: RefCell<Vec<*mut sys::zend_object>>,
    pub(super) guards: Cell<usize>,
}

#[derive(Default)]
pub(super) struct DriverHandles {
    all: RefCell<HashMap<DbhKey, Rc<DriverHandle>>>,
    /// The objects whose constructor is running.
    pub(super) connecting: RefCell<Vec<usize>>,
}
request_local!(DriverHandles);

impl DriverHandle {
    /// Checks the driver's struct against the client library when it first meets a handle.
    pub fn of(object: &Value) -> std::result::Result<Rc<Self>, Refusal> {
        Self::with_driver(object, None)
    }

    /// A handle that was kept brings its driver along.
    pub(super) fn with_driver(object: &Value, kept: Option<Rc<dyn Driver>>) -> std::result::Result<Rc<Self>, Refusal> {
        let handles = DriverHandles::get();
        let is_connecting = handles.connecting.borrow().contains(&object.address());
        let dbh = Dbh::of(object).filter(|_| !is_connecting).ok_or(Refusal::NotConnected)?;
        let handle = Self::find(dbh.key()).map_or_else(|| Self::new(dbh, kept), Ok)?;
        let object = object.address() as *mut _;
        if !handle.objects.borrow().contains(&object) {
            handle.objects.borrow_mut().push(object);
        }
        handles.all.borrow_mut().insert(dbh.key(), handle.clone());
        Ok(handle)
    }

    fn new(dbh: Dbh, kept: Option<Rc<dyn Driver>>) -> std::result::Result<Rc<Self>, Refusal> {
        let kind = DriverKind::named(dbh.driver_name().ok_or(Refusal::NotConnected)?)?;
        // SAFETY: the handle is alive. A second constructor that has failed leaves the name without the driver's struct,
        // and the proxy driver has a driver's name without its factory.
        if unsafe { (*dbh.raw()).driver_data.is_null() || (*(*dbh.raw()).driver).db_handle_factory.is_none() } {
            return Err(Refusal::Unsupported);
        }
        let is_checked = kept.is_some();
        // SAFETY: that driver has connected the handle, and is called only until this is revoked, or through a guard.
        let (driver, pointer) = (kept.unwrap_or_else(|| unsafe { (kind.new_driver)(dbh.raw()) }), DbhPointer::blank());
        if let Some(field) = (!is_checked).then(|| driver.mismatch()).flatten() {
            // Only this one is refused, because a second constructor that has failed looks the same.
            return Err(Refusal::Mismatch(kind.rules, field));
        }
        // SAFETY: `of` registers the `DriverHandle`, and PDO's free handler and its constructor revoke what is registered.
        unsafe { pointer.point_at(dbh) };

        Ok(Rc::new(Self { pointer, key: dbh.key(), kind, driver, objects: RefCell::default(), guards: Cell::new(0) }))
    }

    pub(super) fn find(key: DbhKey) -> Option<Rc<Self>> {
        DriverHandles::with_existing(|handles| handles.all.borrow().get(&key).cloned())?
    }

    /// The object is being freed, or connected anew.
    pub(super) fn forget_object(&self, object: *mut sys::zend_object) {
        self.objects.borrow_mut().retain(|known| *known != object);
    }

    pub(super) fn replace_object(&self, former: &Value, other: &Value) {
        let mut objects = self.objects.borrow_mut();
        objects
            .iter_mut()
            .filter(|known| known.addr() == former.address())
            .for_each(|known| *known = other.address() as *mut _);
    }

    /// Whether a statement that it has made is alive, or a call of one of its driver's methods may be.
    pub fn has_dependants(&self) -> bool {
        // SAFETY: the handle is alive or blank.
        unsafe { (*self.dbh().raw()).cls_methods }.iter().any(|methods| !methods.is_null())
            || engine::objects_of(&STATEMENT)
                .into_iter()
                .any(|object| Stmt::of(&object).is_some_and(|stmt| self.has_made(stmt)))
    }

    pub(super) fn revoke_if_unowned(&self) {
        if !self.has_objects() {
            self.pointer.revoke();
            DriverHandles::get().all.borrow_mut().remove(&self.key);
        }
    }

    pub(super) fn is_in_use(&self) -> bool {
        self.guards.get() > 0
    }

    /// The result must not be kept across anything that waits or runs PHP code.
    fn driver(&self) -> Option<&dyn Driver> {
        (!self.pointer.is_revoked()).then_some(&*self.driver)
    }

    pub fn key(&self) -> DbhKey {
        self.key
    }

    pub fn rules(&self) -> &'static Rules {
        self.kind.rules
    }

    /// It is blank once PHP has freed the handle.
    pub fn dbh(&self) -> Dbh<'_> {
        self.pointer.dbh()
    }

    pub fn has_objects(&self) -> bool {
        !self.objects.borrow().is_empty()
    }

    pub fn object(&self) -> Option<Value> {
        // SAFETY: an object leaves the list when it is freed.
        self.objects.borrow().last().map(|object| unsafe { Value::share_object(*object) })
    }

    pub fn object_address(&self) -> Option<usize> {
        self.objects.borrow().last().map(|object| *object as usize)
    }

    pub fn status(&self) -> DriverStatus {
        self.driver().map_or(DriverStatus::LOST, |driver| driver.status())
    }

    pub fn socket(&self) -> Option<RawFd> {
        self.driver()?.socket()
    }

    pub fn escapes_with_backslash(&self) -> bool {
        self.driver().is_some_and(|driver| driver.escapes_with_backslash())
    }

    /// What decides how SQL must be quoted and read.
    pub fn spelling(&self) -> (Charset, bool) {
        (self.driver().map(|driver| driver.charset()).unwrap_or_default(), self.escapes_with_backslash())
    }

    /// The SQL as the lexer must see it.
    #[inline(always)]
    pub fn readable<'a>(&self, sql: &'a [u8]) -> Cow<'a, [u8]> {
        if sql.is_ascii() { sql.into() } else { self.masked(sql) }
    }

    #[inline(never)]
    fn masked<'a>(&self, sql: &'a [u8]) -> Cow<'a, [u8]> {
        self.driver().map_or(sql.into(), |driver| driver.charset().mask(sql))
    }

    pub fn can_track(&self) -> bool {
        self.driver().is_some_and(|driver| driver.can_track())
    }

    pub fn has_autocommit_off(&self) -> bool {
        self.driver().is_some_and(|driver| driver.has_autocommit_off())
    }

    pub fn is_behind_pooler(&self) -> bool {
        self.driver().is_some_and(|driver| driver.is_behind_pooler())
    }

    pub fn has_failed_transaction(&self) -> bool {
        self.driver().is_some_and(|driver| driver.has_failed_transaction())
    }

    pub fn client_id(&self) -> Option<i64> {
        self.driver()?.client_id()
    }

    pub fn clear_client_id(&self) {
        if let Some(driver) = self.driver() {
            driver.set_client_id(0);
        }
    }

    pub fn can_share_prepared(&self, options: &Value) -> bool {
        self.driver().is_some_and(|driver| driver.can_share_prepared(options))
    }

    pub fn suggests_demotion(&self, failure: &Failure) -> bool {
        self.driver().is_some_and(|driver| driver.suggests_demotion(failure))
    }

    pub fn is_own_failure(&self, failure: &Failure) -> bool {
        self.driver().is_some_and(|driver| driver.is_own_failure(failure))
    }

    pub fn suggests_hanging_up(&self, failure: &Failure) -> bool {
        self.driver().is_some_and(|driver| driver.suggests_hanging_up(failure))
    }

    pub fn has_later_results(&self) -> bool {
        self.driver().is_some_and(|driver| driver.has_later_results())
    }

    pub fn keeps_bound_types(&self) -> bool {
        self.driver().is_some_and(|driver| driver.keeps_bound_types())
    }

    /// Whether the session still remembers what earlier tasks have drawn from sequences.
    pub fn has_foreign_sequences(&self) -> bool {
        self.driver().is_some_and(|driver| driver.has_foreign_sequences())
    }

    /// Any connection of this request may be to the same database.
    pub fn note_schema_change() {
        for handle in DriverHandles::get().all.borrow().values() {
            handle.driver().inspect(|driver| driver.note_schema_change());
        }
    }

    pub fn unreadable_attribute(&self, attribute: i64) -> Option<Value> {
        self.driver()?.unreadable_attribute(attribute)
    }

    /// The error that the handle's `errorInfo()` would report.
    pub fn failure(&self) -> Failure {
        let failed = self.dbh().failed_query();
        let stmt = failed.as_ref().and_then(Stmt::of).filter(|stmt| self.has_made(*stmt));
        // SAFETY: the handle is alive or blank, and has made the statement.
        unsafe { Failure::fetch(self.dbh().raw(), stmt.map_or(ptr::null_mut(), Stmt::raw)) }
    }

    /// False for a statement that the PDO made before its constructor was called again.
    pub(super) fn has_made(&self, stmt: Stmt) -> bool {
        let dbh = self.dbh().raw();
        // SAFETY: both are alive, and every driver keeps its own struct for the handle first in that for a statement.
        stmt.owner().0 == dbh
            && unsafe {
                (*stmt.raw()).driver_data.cast::<*mut std::ffi::c_void>().as_ref() == Some(&(*dbh).driver_data)
            }
    }

    /// Begins to stop the running query and that many behind it, given the socket if that is still open.
    pub fn cancel(&self, socket: Option<OwnedFd>, queued: usize) -> Option<CancelWork> {
        self.driver()?.cancel(socket, queued)
    }

    pub fn drop_arrived_answers(&self) {
        self.driver().inspect(|driver| driver.drop_arrived_answers());
    }

    /// PDO has connected a persistent handle again, to another session.
    pub fn forget_session(&self) {
        self.driver().inspect(|driver| driver.forget_session());
    }

    /// Lets go of prepared statements whose session is over. Those that stay in the list are still in use.
    pub fn drop_prepared(prepared_names: &mut Vec<PreparedName>) {
        finalize(prepared_names);
    }

    /// Runs `body` so that it leaves the connection's exchange alone.
    ///
    /// # Safety
    /// `body` must not free the handle.
    pub(super) unsafe fn detached(&self, body: &mut dyn FnMut()) {
        match self.driver() {
            Some(driver) => driver.detached(body),
            None => body(),
        }
    }

    pub(super) fn forget_statement(&self, private: *mut std::ffi::c_void) {
        if let Some(driver) = self.driver().filter(|_| cfg!(php85)) {
            driver.forget_statement(private);
        }
    }

    /// Only a statement that `is_whole` on a working connection can show that the driver's layout differs, because a call
    /// that has failed may leave any field behind.
    ///
    /// # Safety
    /// As for `Driver::statement`.
    pub(super) unsafe fn view_of(
        &self,
        stmt: *mut sys::pdo_stmt_t,
        is_whole: bool,
    ) -> std::result::Result<*const dyn StmtView, Refusal> {
        let driver = self.driver().ok_or(Refusal::NotConnected)?;
        // SAFETY: by the contract.
        let (view, mismatch) = unsafe { driver.statement(stmt) };
        mismatch.filter(|_| is_whole && !driver.status().is_lost).map_or(Ok(view), |field| Err(self.kind.refuse(field)))
    }

    pub(super) fn is_revoked(&self) -> bool {
        self.pointer.is_revoked()
    }
}
