//! PDO's struct for a handle. Nothing here reaches the driver.

use std::{
    cell::{Cell, UnsafeCell},
    ffi::CStr,
    mem::{ManuallyDrop, MaybeUninit},
    ptr,
};

use super::{
    errors::Code,
    stmt::{STATEMENT, Stmt},
};
use crate::zend::{Class, Value, sys};

pub static PDO: Class = Class::named("PDO");

pub const AUTOCOMMIT: i64 = sys::PDO_ATTR_AUTOCOMMIT as i64;
pub const EMULATE_PREPARES: i64 = sys::PDO_ATTR_EMULATE_PREPARES as i64;
pub const PERSISTENT: i64 = sys::PDO_ATTR_PERSISTENT as i64;
pub const SERVER_INFO: i64 = sys::PDO_ATTR_SERVER_INFO as i64;
pub const STATEMENT_CLASS: i64 = sys::PDO_ATTR_STATEMENT_CLASS as i64;
pub const ATTR_TIMEOUT: i64 = sys::PDO_ATTR_TIMEOUT as i64;
pub const STRINGIFY_FETCHES: i64 = sys::PDO_ATTR_STRINGIFY_FETCHES as i64;
/// Those that PDO itself keeps, and its constructor does not reset.
pub const LASTING_ATTRIBUTES: [i64; 4] =
    [sys::PDO_ATTR_CASE as i64, sys::PDO_ATTR_ORACLE_NULLS as i64, STRINGIFY_FETCHES, STATEMENT_CLASS];

/// Whether a driver can set the attribute, and report it without asking the server.
pub fn is_readable_attribute(attribute: i64) -> bool {
    attribute >= sys::PDO_ATTR_DRIVER_SPECIFIC.into()
        || [AUTOCOMMIT, EMULATE_PREPARES, sys::PDO_ATTR_DEFAULT_STR_PARAM.into()].contains(&attribute)
}

/// Whether PDO itself keeps the attribute, as opposed to the driver.
pub fn is_core_attribute(attribute: i64) -> bool {
    use sys::{PDO_ATTR_CASE, PDO_ATTR_DEFAULT_FETCH_MODE, PDO_ATTR_ERRMODE, PDO_ATTR_ORACLE_NULLS};
    [PDO_ATTR_ERRMODE, PDO_ATTR_CASE, PDO_ATTR_DEFAULT_FETCH_MODE, PDO_ATTR_ORACLE_NULLS]
        .map(i64::from)
        .contains(&attribute)
        || [STRINGIFY_FETCHES, STATEMENT_CLASS].contains(&attribute)
}

/// How the name of a handle ends that is persistent only so that we can keep it.
pub(super) const OWN_NAME: &str = ", kept by async_pool";

pub fn is_own_name(name: &Value) -> bool {
    name.as_bytes().is_some_and(|name| name.ends_with(OWN_NAME.as_bytes()))
}

type Raw = *mut sys::pdo_dbh_t;

/// Tells handles apart. The objects of one persistent connection have the same key.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct DbhKey(pub(super) usize);

/// It borrows the place of the pointer, because PDO's constructor may put another handle there.
#[derive(Clone, Copy)]
pub struct Dbh<'a>(&'a Cell<Raw>);

/// The value of an attribute that PDO itself keeps, as opposed to the driver.
#[derive(Clone)]
pub struct CoreAttribute {
    attribute: u32,
    /// For the statement class, its address.
    number: usize,
    arguments: Option<Value>,
}

impl CoreAttribute {
    /// What a new PDO has. `None` for an attribute of the driver.
    pub fn default_of(attribute: i64) -> Option<Self> {
        let attribute = u32::try_from(attribute).ok().filter(|_| is_core_attribute(attribute))?;
        let number = match attribute {
            sys::PDO_ATTR_ERRMODE => sys::PDO_ERRMODE_EXCEPTION as usize,
            sys::PDO_ATTR_DEFAULT_FETCH_MODE => sys::PDO_FETCH_BOTH as usize,
            sys::PDO_ATTR_STATEMENT_CLASS => STATEMENT.ptr() as usize,
            _ => 0,
        };
        Some(Self { attribute, number, arguments: None })
    }

    /// What the statement class's constructor is given.
    pub fn arguments(&self) -> Option<&Value> {
        self.arguments.as_ref()
    }

    pub fn is_on(&self) -> bool {
        self.number != 0
    }
}

impl<'a> Dbh<'a> {
    pub fn of(object: &'a Value) -> Option<Self> {
        let object = object.object_ptr().filter(|_| object.is_a(&PDO) && !object.is_freed())?;
        // SAFETY: the value keeps the object alive.
        Some(unsafe { Self::of_object(object) })
    }

    /// # Safety
    /// The object must be a PDO whose handle is not freed during `'a`.
    pub(super) unsafe fn of_object(object: *mut sys::zend_object) -> Self {
        // SAFETY: every PDO object is embedded in this struct.
        unsafe {
            let outer =
                object.byte_sub(std::mem::offset_of!(sys::pdo_dbh_object_t, std)).cast::<sys::pdo_dbh_object_t>();
            Self(&*(&raw const (*outer).inner).cast())
        }
    }

    /// # Safety
    /// The place must hold a live handle throughout.
    pub(super) unsafe fn at(place: &'a Cell<Raw>) -> Self {
        Self(place)
    }

    pub(super) fn raw(self) -> Raw {
        self.0.get()
    }

    /// `access` must only read and write fields.
    #[inline(always)]
    fn fields<T>(self, access: impl FnOnce(&mut sys::pdo_dbh_t) -> T) -> T {
        // SAFETY: the handle is alive, and the closures in this file call nothing that could reach it.
        access(unsafe { &mut *self.raw() })
    }

    pub fn key(self) -> DbhKey {
        DbhKey(self.raw() as usize)
    }

    /// `None` until it is connected.
    pub fn driver_name(self) -> Option<&'static [u8]> {
        // SAFETY: a driver's name is a static C string.
        unsafe { self.fields(|dbh| dbh.driver).as_ref().map(|driver| CStr::from_ptr(driver.driver_name).to_bytes()) }
    }

    /// Whether the script has asked for a persistent handle, which several objects may share.
    pub fn is_persistent(self) -> bool {
        self.outlives_request() && !self.is_ours()
    }

    /// Whether it lies in the process's memory.
    pub(super) fn outlives_request(self) -> bool {
        self.fields(|dbh| dbh.is_persistent() as u8 != 0)
    }

    pub(super) fn persistent_name(self) -> Option<&'a [u8]> {
        let (name, length) = self.fields(|dbh| (dbh.persistent_id, dbh.persistent_id_len));
        // SAFETY: the name is null, or has that length.
        (!name.is_null()).then(|| unsafe { std::slice::from_raw_parts(name.cast(), length) })
    }

    pub fn commits_automatically(self) -> bool {
        self.fields(|dbh| dbh.auto_commit() as u8 != 0)
    }

    /// PDO keeps this flag for drivers that cannot tell.
    pub fn forget_transaction(self) {
        self.fields(|dbh| dbh.set_in_txn(false));
    }

    pub fn code(self) -> Code {
        Code(self.fields(|dbh| dbh.error_code))
    }

    pub fn set_code(self, code: Code) {
        self.fields(|dbh| dbh.error_code = code.0);
    }

    /// The next call has no error yet, and reports one as the other handle would.
    pub fn start_call_for(self, other: Dbh) {
        let mode = other.fields(|other| other.error_mode);
        self.fields(|dbh| (dbh.error_mode, dbh.error_code) = (mode, Code::NO_ERROR.0));
    }

    /// The statement that a failed `query()` has left for `errorInfo()`.
    pub fn failed_query(self) -> Option<Value> {
        let stmt = self.fields(|dbh| dbh.query_stmt);
        // SAFETY: the handle owns a reference to that statement.
        (!stmt.is_null()).then(|| unsafe { Value::share_object(&raw mut (*stmt).std) })
    }

    pub fn swap_failed_query(self, object: Option<Value>) -> Option<Value> {
        let stmt = object.as_ref().and_then(Stmt::of).map(Stmt::raw);
        if let Some(object) = object.filter(|_| stmt.is_some()).map(ManuallyDrop::new) {
            #[cfg(php85)]
            self.fields(|dbh| dbh.query_stmt_obj = object.object_ptr().unwrap_or_default());
            #[cfg(not(php85))]
            // SAFETY: PDO reads the zval only while `query_stmt` is set. The former one's reference is returned below.
            self.fields(|dbh| unsafe { ManuallyDrop::into_inner(object).write_to(&raw mut dbh.query_stmt_zval) });
        } else {
            #[cfg(php85)]
            self.fields(|dbh| dbh.query_stmt_obj = ptr::null_mut());
        }
        let former = self.fields(|dbh| std::mem::replace(&mut dbh.query_stmt, stmt.unwrap_or_default()));
        // SAFETY: the handle owned one reference to that statement.
        (!former.is_null()).then(|| unsafe { Value::own_object(&raw mut (*former).std) })
    }

    /// What the statement class's constructor is given.
    pub fn statement_arguments(self) -> Option<Value> {
        // SAFETY: the zval is initialised, or undefined if there are no arguments.
        let arguments = unsafe { Value::borrow(&raw const (*self.raw()).def_stmt_ctor_args) };
        arguments.is_array().then(|| arguments.clone())
    }

    fn core_number(self, attribute: u32) -> Option<usize> {
        self.fields(|dbh| {
            Some(match attribute {
                sys::PDO_ATTR_ERRMODE => dbh.error_mode as usize,
                sys::PDO_ATTR_CASE => dbh.desired_case as usize,
                sys::PDO_ATTR_DEFAULT_FETCH_MODE => dbh.default_fetch_type as usize,
                #[cfg(php85)]
                sys::PDO_ATTR_ORACLE_NULLS => dbh.oracle_nulls as usize,
                #[cfg(not(php85))]
                sys::PDO_ATTR_ORACLE_NULLS => dbh.oracle_nulls() as usize,
                sys::PDO_ATTR_STRINGIFY_FETCHES => dbh.stringify() as usize,
                sys::PDO_ATTR_STATEMENT_CLASS => dbh.def_stmt_ce as usize,
                _ => return None,
            })
        })
    }

    /// `None` for an attribute of the driver.
    pub fn core(self, attribute: i64) -> Option<CoreAttribute> {
        let attribute = u32::try_from(attribute).ok()?;
        let number = self.core_number(attribute)?;
        let is_class = attribute == sys::PDO_ATTR_STATEMENT_CLASS;
        let arguments = is_class.then(|| self.statement_arguments()).flatten();
        // A handle that is gone has no class.
        (!is_class || number != 0).then_some(CoreAttribute { attribute, number, arguments })
    }

    pub fn set_core(self, value: &CoreAttribute) {
        self.swap_core(&mut value.clone());
    }

    /// Lets go of no value, so it runs no PHP code.
    pub fn swap_core(self, value: &mut CoreAttribute) {
        let Some(former) = self.core_number(value.attribute) else { return };
        let number = std::mem::replace(&mut value.number, former);
        self.fields(|dbh| match value.attribute {
            sys::PDO_ATTR_ERRMODE => dbh.error_mode = number as _,
            sys::PDO_ATTR_CASE => dbh.desired_case = number as _,
            sys::PDO_ATTR_DEFAULT_FETCH_MODE => dbh.default_fetch_type = number as _,
            #[cfg(php85)]
            sys::PDO_ATTR_ORACLE_NULLS => dbh.oracle_nulls = number as _,
            #[cfg(not(php85))]
            sys::PDO_ATTR_ORACLE_NULLS => dbh.set_oracle_nulls(number as _),
            sys::PDO_ATTR_STRINGIFY_FETCHES => dbh.set_stringify((number != 0) as _),
            _ => dbh.def_stmt_ce = number as *mut _,
        });
        if value.attribute == sys::PDO_ATTR_STATEMENT_CLASS {
            let arguments = value.arguments.take().unwrap_or_else(Value::undefined);
            // SAFETY: the zval is initialised, and its value changes owners.
            let former =
                unsafe { ptr::replace((&raw mut (*self.raw()).def_stmt_ctor_args).cast::<Value>(), arguments) };
            value.arguments = Some(former).filter(|former| former.is_array());
        }
    }
}

/// Points at a handle until PHP frees that, and then at a blank one, so that it never dangles.
pub(super) struct DbhPointer {
    raw: Cell<Raw>,
    blank: Box<UnsafeCell<MaybeUninit<sys::pdo_dbh_t>>>,
}

impl DbhPointer {
    pub(super) fn blank() -> Self {
        let place = Self { raw: Cell::new(ptr::null_mut()), blank: Box::new(UnsafeCell::new(MaybeUninit::zeroed())) };
        place.raw.set(place.blank.get().cast());
        place
    }

    /// # Safety
    /// `revoke` must be called before the handle is freed.
    pub(super) unsafe fn point_at(&self, dbh: Dbh) {
        self.raw.set(dbh.raw());
    }

    /// Drivers free their memory according to whether the handle is persistent, so the blank one says the same.
    pub(super) fn revoke(&self) {
        let is_persistent = self.dbh().outlives_request();
        self.raw.set(self.blank.get().cast());
        self.dbh().fields(|dbh| dbh.set_is_persistent(is_persistent as _));
    }

    pub(super) fn is_revoked(&self) -> bool {
        self.raw.get() == self.blank.get().cast()
    }

    pub(super) fn dbh(&self) -> Dbh<'_> {
        Dbh(&self.raw)
    }
}
