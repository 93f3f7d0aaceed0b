//! The driver that PDO sees behind a pooled handle. It has a real driver's name, and passes each call to a `ProxyHooks`.

use std::{any::Any, cell::UnsafeCell, ffi::c_int, mem::ManuallyDrop, ptr};

use super::{
    dbh::{Dbh, DbhPointer},
    errors::{Code, Failure},
    handle_guard::HandleGuard,
    stmt::Stmt,
    wrapped_stmt::WrappedStmt,
};
use crate::pdo::rules::Rules;
use crate::zend::{Result, Shared, Slot, Tracer, Value, sys};

type Raw = *mut sys::pdo_dbh_t;

/// A method returns false or `None` if it has left an error in the handle, for PDO to report.
pub trait ProxyHooks: Any {
    /// Must complete the statement with `WrappedStmt::create`.
    fn prepare(&self, stmt: Stmt, options: Value) -> Result<()>;
    fn exec(&self, sql: &Value) -> Result<Option<i64>>;
    fn quote(&self, text: &Value, kind: i64) -> Result<Option<Value>>;
    fn begin(&self) -> Result<bool>;
    fn commit(&self) -> Result<bool>;
    fn roll_back(&self) -> Result<bool>;
    /// PDO also asks this while it frees the handle.
    fn in_transaction(&self) -> bool;
    fn set_attribute(&self, attribute: i64, value: &Value) -> Result<bool>;
    /// With the status that `HandleGuard::attribute` gives.
    fn attribute(&self, attribute: i64) -> Result<Option<(c_int, Value)>>;
    fn last_insert_id(&self, name: Option<&Value>) -> Result<Option<Value>>;
    /// The details of the error in the handle.
    fn failure(&self) -> Option<Failure>;
    fn trace(&self, tracer: &Tracer);
}

/// The handle of a pooled PDO.
pub struct ProxyDriver {
    pointer: DbhPointer,
    rules: &'static Rules,
    table: UnsafeCell<sys::pdo_dbh_methods>,
    driver: sys::pdo_driver_t,
    hooks: Slot<Shared<dyn ProxyHooks>>,
}

impl ProxyDriver {
    pub fn new(rules: &'static Rules) -> Shared<Self> {
        let driver = sys::pdo_driver_t {
            driver_name: rules.name.as_ptr(),
            driver_name_len: rules.name.count_bytes(),
            api_version: sys::PDO_DRIVER_API.into(),
            db_handle_factory: None,
        };
        Shared::new(Self {
            pointer: DbhPointer::blank(),
            rules,
            table: UnsafeCell::new(table()),
            driver,
            hooks: Slot::default(),
        })
    }

    /// Makes this the driver of a handle that has none. False if it has one, or if this proxy driver is in use.
    pub fn install(this: &Shared<Self>, dbh: Dbh, hooks: Shared<dyn ProxyHooks>) -> bool {
        if dbh.driver_name().is_some() || !this.pointer.is_revoked() {
            return false;
        }
        let raw = dbh.raw();
        this.hooks.set(hooks);
        // SAFETY: the handle is alive, and gets a reference to the proxy driver. Its `closer` gives that up, and revokes the pointer.
        unsafe {
            this.pointer.point_at(dbh);
            ((*raw).methods, (*raw).driver) = (this.table.get(), (&raw const this.driver).cast_mut());
            ((*raw).error_mode, (*raw).default_fetch_type) =
                (sys::PDO_ERRMODE_EXCEPTION as _, sys::PDO_FETCH_BOTH as _);
            (*raw).set_alloc_own_columns(true as _);
            (*raw).driver_data = (&raw const **ManuallyDrop::new(this.clone())).cast_mut().cast();
        }
        true
    }

    /// `None` unless the handle is a pooled PDO's.
    pub fn hooks_of<T: ProxyHooks + Clone>(dbh: Dbh) -> Option<T> {
        // SAFETY: a handle's table is null or alive, and only ours has this `closer`.
        unsafe {
            let is_ours = ptr::fn_addr_eq((*dbh.raw()).methods.as_ref()?.closer?, close as unsafe extern "C" fn(Raw));
            let hooks = is_ours.then(|| hooks(dbh.raw()))??;
            (&*hooks as &dyn Any).downcast_ref::<T>().cloned()
        }
    }

    /// It is blank once PHP has freed the PDO.
    pub fn dbh(&self) -> Dbh<'_> {
        self.pointer.dbh()
    }

    pub fn rules(&self) -> &'static Rules {
        self.rules
    }

    /// Completes the handle with what only the real driver knows.
    pub fn learn_from(&self, guard: &HandleGuard) {
        if !ptr::eq(guard.handle.rules(), self.rules) {
            return;
        }
        let (inner, outer, table) = (guard.dbh().raw(), self.dbh().raw(), self.table.get());
        // SAFETY: both handles are alive, and PDO reads the table only during its own calls on this thread.
        unsafe {
            (*table).get_driver_methods = guard.methods().get_driver_methods;
            #[cfg(php84)]
            {
                (*table).scanner = guard.methods().scanner;
            }
            #[cfg(php85)]
            {
                (*outer).skip_param_evt = (*inner).skip_param_evt;
            }
            #[cfg(not(php85))]
            (*outer).set_skip_param_evt((*inner).skip_param_evt());
        }
    }
}

fn table() -> sys::pdo_dbh_methods {
    sys::pdo_dbh_methods {
        closer: Some(close),
        preparer: Some(prepare),
        doer: Some(exec),
        quoter: Some(quote),
        begin: Some(begin),
        commit: Some(commit),
        rollback: Some(roll_back),
        set_attribute: Some(set_attribute),
        last_id: Some(last_insert_id),
        fetch_err: Some(describe_error),
        get_attribute: Some(get_attribute),
        check_liveness: None,
        get_driver_methods: None,
        persistent_shutdown: None,
        in_transaction: Some(in_transaction),
        get_gc: Some(trace),
        #[cfg(php84)]
        scanner: None,
    }
}

/// # Safety
/// The handle must be alive, and have our table.
unsafe fn hooks(raw: Raw) -> Option<Shared<dyn ProxyHooks>> {
    // SAFETY: such a handle owns a reference to the proxy driver in its driver data, until its `closer`.
    unsafe { (*raw).driver_data.cast::<ProxyDriver>().as_ref() }?.hooks.get()
}

/// What the hooks answer, unless it throws.
///
/// # Safety
/// As for `hooks`.
unsafe fn ask<T>(raw: Raw, method: impl FnOnce(&dyn ProxyHooks) -> Result<T>) -> Option<T> {
    // SAFETY: by the contract.
    method(&*unsafe { hooks(raw) }?).ok()
}

/// Hands a string over to PDO.
fn into_string(value: Option<Value>) -> *mut sys::zend_string {
    value.filter(|value| value.is_string()).map_or(0, |text| ManuallyDrop::new(text).address()) as *mut _
}

unsafe extern "C" fn close(raw: Raw) {
    // SAFETY: this gives up the handle's reference.
    let proxy = unsafe { Shared::<ProxyDriver>::take_over(std::mem::take(&mut (*raw).driver_data).cast()) };
    proxy.pointer.revoke();
    proxy.hooks.take();
}

unsafe extern "C" fn prepare(
    raw: Raw,
    _: *mut sys::zend_string,
    stmt: *mut sys::pdo_stmt_t,
    options: *mut sys::zval,
) -> bool {
    // SAFETY: here and below, PDO calls our table with the handle that has it, and with live arguments. The statement has
    // its SQL, and the options are null or an array.
    unsafe {
        let (stmt, options) = (Stmt::unprepared(stmt), options.as_ref().map(|options| Value::borrow(options).clone()));
        ask(raw, |hooks| hooks.prepare(stmt, options.unwrap_or_default())).is_some()
            && WrappedStmt::find(stmt).is_some()
    }
}

unsafe extern "C" fn exec(raw: Raw, sql: *const sys::zend_string) -> sys::zend_long {
    // SAFETY: as in `prepare`.
    unsafe { ask(raw, |hooks| hooks.exec(&Value::share_string(sql))) }.flatten().unwrap_or(-1)
}

unsafe extern "C" fn quote(
    raw: Raw,
    text: *const sys::zend_string,
    kind: sys::pdo_param_type,
) -> *mut sys::zend_string {
    // SAFETY: as in `prepare`.
    into_string(unsafe { ask(raw, |hooks| hooks.quote(&Value::share_string(text), kind.into())) }.flatten())
}

unsafe extern "C" fn begin(raw: Raw) -> bool {
    // SAFETY: as in `prepare`.
    unsafe { ask(raw, ProxyHooks::begin).unwrap_or(false) }
}

unsafe extern "C" fn commit(raw: Raw) -> bool {
    // SAFETY: as in `prepare`.
    unsafe { ask(raw, ProxyHooks::commit).unwrap_or(false) }
}

unsafe extern "C" fn roll_back(raw: Raw) -> bool {
    // SAFETY: as in `prepare`.
    unsafe { ask(raw, ProxyHooks::roll_back).unwrap_or(false) }
}

unsafe extern "C" fn in_transaction(raw: Raw) -> bool {
    // SAFETY: as in `prepare`.
    unsafe { hooks(raw) }.is_some_and(|hooks| hooks.in_transaction())
}

unsafe extern "C" fn set_attribute(raw: Raw, attribute: sys::zend_long, value: *mut sys::zval) -> bool {
    // SAFETY: as in `prepare`.
    unsafe { ask(raw, |hooks| hooks.set_attribute(attribute, &Value::borrow(value).clone())).unwrap_or(false) }
}

unsafe extern "C" fn get_attribute(raw: Raw, attribute: sys::zend_long, result: *mut sys::zval) -> c_int {
    // SAFETY: as in `prepare`. The result is a writable null.
    unsafe {
        let Some((status, value)) = ask(raw, |hooks| hooks.attribute(attribute)).flatten() else { return -1 };
        value.write_to(result);
        status
    }
}

unsafe extern "C" fn last_insert_id(raw: Raw, name: *const sys::zend_string) -> *mut sys::zend_string {
    // SAFETY: as in `prepare`.
    unsafe {
        let name = (!name.is_null()).then(|| Value::share_string(name));
        into_string(ask(raw, |hooks| hooks.last_insert_id(name.as_ref())).flatten())
    }
}

/// Appends the driver's number and message to the array of `errorInfo()`.
unsafe extern "C" fn describe_error(raw: Raw, stmt: *mut sys::pdo_stmt_t, info: *mut sys::zval) {
    // SAFETY: as in `prepare`. The array is new, and takes over the values.
    unsafe {
        let (code, failure) = match (!stmt.is_null()).then(|| Stmt::new(stmt)) {
            Some(stmt) => (stmt.code(), WrappedStmt::find(stmt).and_then(WrappedStmt::known_failure)),
            None => (Code((*raw).error_code), hooks(raw).and_then(|hooks| hooks.failure())),
        };
        for detail in Failure::details(failure.as_ref(), code) {
            sys::zend_hash_next_index_insert((*info).value.arr, ManuallyDrop::new(detail).as_ptr());
        }
    }
}

unsafe extern "C" fn trace(raw: Raw, buffer: *mut sys::zend_get_gc_buffer) {
    // SAFETY: as in `prepare`. The buffer is the one that PDO is filling.
    unsafe {
        if let Some(hooks) = hooks(raw) {
            hooks.trace(&Tracer::new(buffer));
        }
    }
}
