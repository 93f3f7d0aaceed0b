//! PDO's two structs and their method tables, behind small types. Holding one of these promises that the struct is alive:
//! the types that store them check that first.

mod stmt;

use std::{
    ffi::{CStr, c_char, c_int},
    ptr,
};

pub use stmt::{Owner, Stmt};

use crate::zend::{Array, Class, Thrown, Value, symbol::library, sys};

pub static PDO: Class = Class::named("PDO");
pub static STATEMENT: Class = Class::named("PDOStatement");
pub static PDO_EXCEPTION: Class = Class::named("PDOException");

library!(Core {
    fn pdo_handle_error(*mut sys::pdo_dbh_t, *mut sys::pdo_stmt_t);
    fn php_pdo_stmt_set_column_count(*mut sys::pdo_stmt_t, c_int);
});

/// A SQLSTATE as PDO stores it.
pub type Code = [c_char; 6];
pub const NO_ERROR: Code = [48, 48, 48, 48, 48, 0];

pub fn code_text(code: &Code) -> Value {
    Value::bytes(&code.map(|byte| byte as u8)[..code.iter().position(|byte| *byte == 0).unwrap_or(5)])
}

/// Throws a `PDOException`, whatever the error mode.
#[cold]
pub fn throw(state: &str, message: &str) -> Thrown {
    let exception = PDO_EXCEPTION.exception(format!("SQLSTATE[{state}]: {message}"));
    exception.set("code", state);
    exception.value().set_property(
        &PDO_EXCEPTION,
        "errorInfo",
        [state.into(), Value::null(), message.into()].into_iter().collect::<Array>(),
    );
    exception.throw()
}

/// # Safety
/// The table must be null or hold pointers to `T`.
pub unsafe fn pointers<T>(table: *mut sys::HashTable) -> Vec<*mut T> {
    let (mut position, mut all) = (0, Vec::new());
    // SAFETY: by the contract.
    unsafe {
        while let Some(entry) =
            table.as_mut().and_then(|table| sys::zend_hash_get_current_data_ex(table, &raw mut position).as_ref())
        {
            all.push(entry.value.ptr.cast());
            sys::zend_hash_move_forward_ex(table, &raw mut position);
        }
    }
    all
}

/// What a driver reported: the array of `errorInfo()`, perhaps with fewer than three elements.
#[derive(Clone)]
pub struct Failure(pub Value);

impl Failure {
    pub fn is(&self, state: &str) -> bool {
        self.state().as_bytes() == Some(state.as_bytes())
    }

    pub fn state(&self) -> Value {
        self.0.at(0).unwrap_or_default()
    }

    #[cfg(mysqlnd)]
    pub fn number(&self) -> i64 {
        self.0.at(1).and_then(|number| number.long()).unwrap_or_default()
    }

    pub fn message(&self) -> String {
        self.0.at(2).unwrap_or_default().text()
    }

    /// `errorInfo()` for that code, with this failure's details if it is the same one.
    pub fn info(failure: Option<&Self>, code: &Code) -> Array {
        let state = code_text(code);
        let details = failure.filter(|failure| failure.state().as_bytes() == state.as_bytes());
        let detail = |index| details.and_then(|failure| failure.0.at(index)).unwrap_or_default();
        [state.clone(), detail(1), detail(2)].into_iter().collect()
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Dbh(pub *mut sys::pdo_dbh_t);

impl Dbh {
    /// The address stays a good key after the object has been freed.
    #[inline]
    pub fn of(object: &Value) -> Option<Self> {
        // SAFETY: every PDO object is embedded in this struct.
        object.is_a(&PDO).then(|| unsafe { Some(Self((*object.container::<sys::pdo_dbh_object_t>()?).inner)) })?
    }

    /// The reference must not be kept across a call into PHP or the driver.
    #[inline]
    pub fn fields<'a>(self) -> &'a mut sys::pdo_dbh_t {
        // SAFETY: see the head of this module.
        unsafe { &mut *self.0 }
    }

    /// Only once it is connected.
    #[inline]
    pub fn methods(self) -> &'static sys::pdo_dbh_methods {
        // SAFETY: a connected handle has its driver's table.
        unsafe { &*self.fields().methods }
    }

    /// `None` until it is connected.
    pub fn driver_name(self) -> Option<&'static [u8]> {
        // SAFETY: a driver's name is a static C string.
        unsafe { self.fields().driver.as_ref().map(|driver| CStr::from_ptr(driver.driver_name).to_bytes()) }
    }

    /// False also after a second call of the constructor has failed, which leaves the driver's name.
    pub fn is_connected(self) -> bool {
        self.driver_name().is_some() && !self.fields().driver_data.is_null()
    }

    /// The client library's connection, which all three drivers keep first in their own struct.
    #[inline]
    pub fn client<T>(self) -> *mut T {
        // SAFETY: a connected handle has its driver's struct.
        unsafe { *self.fields().driver_data.cast::<*mut T>() }
    }

    pub fn is_persistent(self) -> bool {
        self.fields().is_persistent() as u8 != 0
    }

    pub fn commits_automatically(self) -> bool {
        self.fields().auto_commit() as u8 != 0
    }

    /// The code that `errorCode()` would report, and the failed statement that it comes from, if any.
    pub fn error(self) -> (Code, Option<Stmt>) {
        let failed = Some(self.fields().query_stmt).filter(|stmt| !stmt.is_null()).map(Stmt);
        (failed.map_or(self.fields().error_code, |stmt| stmt.fields().error_code), failed)
    }

    /// The reference that the handle owns goes with the statement.
    pub fn swap_failed_query(self, stmt: Option<Stmt>) -> Option<Stmt> {
        let (former, object) = (self.error().1, stmt.map(|stmt| &raw mut stmt.fields().std));
        self.fields().query_stmt = stmt.map_or(ptr::null_mut(), |stmt| stmt.0);
        #[cfg(php85)]
        {
            self.fields().query_stmt_obj = object.unwrap_or_default();
        }
        #[cfg(not(php85))]
        // SAFETY: PDO reads the zval only while `query_stmt` is set.
        object.inspect(|object| unsafe { Value::own_object(*object).write_to(&raw mut self.fields().query_stmt_zval) });
        former
    }

    /// Drops the statement that a failed `query()` left for `errorInfo()`.
    pub fn drop_failed_query(self) {
        if let Some(stmt) = self.swap_failed_query(None) {
            // SAFETY: the handle owned one reference to that statement.
            drop(unsafe { Value::own_object(&raw mut stmt.fields().std) });
        }
    }

    /// Asks the driver about its last error, on a statement or on the handle.
    pub fn failure(self, stmt: Option<Stmt>) -> Failure {
        let code = stmt.map_or(self.fields().error_code, |stmt| stmt.fields().error_code);
        let mut info = Value::from([code_text(&code)].into_iter().collect::<Array>());
        // SAFETY: the driver appends to the array, which is ours alone.
        self.methods()
            .fetch_err
            .inspect(|fetch| unsafe { fetch(self.0, stmt.map_or(ptr::null_mut(), |stmt| stmt.0), info.as_mut_ptr()) });
        Failure(info)
    }

    /// Reports a statement's error as the error mode says.
    pub fn report(self, stmt: Stmt) {
        // SAFETY: both are alive.
        Core::get().inspect(|core| unsafe { (core.pdo_handle_error)(self.0, stmt.0) });
    }

    /// Calls `begin`, `commit` or `rollback` of the driver.
    pub fn transact(self, method: sys::pdo_dbh_txn_func) -> bool {
        // SAFETY: the method is from this handle's table.
        method.is_some_and(|method| unsafe { method(self.0) })
    }

    pub fn driver_attribute(self, attribute: i64) -> (c_int, Value) {
        let mut value = Value::null();
        // SAFETY: the driver writes a value that we then own.
        (self.methods().get_attribute.map_or(0, |get| unsafe { get(self.0, attribute, value.as_mut_ptr()) }), value)
    }

    pub fn set_driver_attribute(self, attribute: i64, value: &Value) -> bool {
        // SAFETY: the driver only reads the value.
        self.methods().set_attribute.is_some_and(|set| unsafe { set(self.0, attribute, value.as_ptr()) })
    }

    /// What the statement class's constructor is given.
    #[inline]
    pub fn statement_arguments(self) -> Option<Value> {
        // SAFETY: the zval is initialised, or undefined if there are no arguments.
        Some(unsafe { Value::borrow(&raw const self.fields().def_stmt_ctor_args) })
            .filter(|all| all.is_array())
            .cloned()
    }

    /// The statement class and the arguments of its constructor, in the form that `set_statement_class` takes.
    pub fn statement_class(self) -> Value {
        let class = Value::from(self.fields().def_stmt_ce as usize);
        [class].into_iter().chain(self.statement_arguments()).collect::<Array>().into()
    }

    pub fn set_statement_class(self, value: &Value) {
        let Some(class) = value.at(0).and_then(|class| class.long()) else { return };
        self.fields().def_stmt_ce = class as *mut _;
        // SAFETY: the zval is initialised, and the old value is released.
        drop(unsafe {
            ptr::replace(
                (&raw mut self.fields().def_stmt_ctor_args).cast(),
                value.at(1).unwrap_or_else(Value::undefined),
            )
        });
    }
}
