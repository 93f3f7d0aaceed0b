//! PDO's struct for a statement. Nothing here reaches the driver.

use std::{ffi::c_int, marker::PhantomData, ptr};

use super::errors::Code;
use crate::pdo::rules::Bound;
use crate::zend::{Class, Value, pointers, symbol::library, sys};

pub static STATEMENT: Class = Class::named("PDOStatement");

library!(Pdo {
    fn pdo_handle_error(*mut sys::pdo_dbh_t, *mut sys::pdo_stmt_t);
    fn php_pdo_stmt_set_column_count(*mut sys::pdo_stmt_t, c_int);
});

type Raw = *mut sys::pdo_stmt_t;

/// The table of a statement until it is prepared. If that fails, its destructor can still call its methods.
static UNPREPARED: sys::pdo_stmt_methods = {
    extern "C" fn execute(_: Raw) -> c_int {
        0
    }
    extern "C" fn fetch(_: Raw, _: sys::pdo_fetch_orientation, _: sys::zend_long) -> c_int {
        0
    }
    // SAFETY: zeroes are a table without methods. With no columns, PDO calls only these two without asking.
    sys::pdo_stmt_methods { executer: Some(execute), fetcher: Some(fetch), ..unsafe { std::mem::zeroed() } }
};

/// The values of the variables that a statement has bound by reference, as they were when its execution began.
pub struct Variables(Vec<Value>);

/// A statement that a PDO has made, or is making.
#[derive(Clone, Copy)]
pub struct Stmt<'a>(Raw, PhantomData<&'a Value>);

/// The handle and the PDO object that a statement belongs to. The object is null for a failed query.
#[derive(Clone, Copy)]
pub(super) struct Owner(pub(super) *mut sys::pdo_dbh_t, pub(super) *mut sys::zend_object);

impl<'a> Stmt<'a> {
    pub fn of(object: &'a Value) -> Option<Self> {
        let raw = object.container().filter(|_| object.is_a(&STATEMENT) && !object.is_freed())?;
        // SAFETY: the value keeps the statement alive.
        unsafe { Self::made(raw) }
    }

    /// `None` for a statement that no PDO has made.
    ///
    /// # Safety
    /// As for `new`.
    pub(super) unsafe fn made(raw: Raw) -> Option<Self> {
        Some(Self(raw, PhantomData))
            .filter(|stmt| stmt.fields(|stmt| !stmt.dbh.is_null() && !stmt.methods.is_null()) && !stmt.is_unprepared())
    }

    /// # Safety
    /// As for `new`, and the statement must have no table yet.
    pub(super) unsafe fn unprepared(raw: Raw) -> Self {
        let stmt = Self(raw, PhantomData);
        stmt.fields(|stmt| stmt.methods = &raw const UNPREPARED);
        stmt
    }

    pub(super) fn is_unprepared(self) -> bool {
        self.fields(|stmt| ptr::eq(stmt.methods, &raw const UNPREPARED))
    }

    /// # Safety
    /// The statement must be alive during `'a`, and have its SQL.
    pub(super) unsafe fn new(raw: Raw) -> Self {
        Self(raw, PhantomData)
    }

    pub fn raw(self) -> Raw {
        self.0
    }

    /// `access` must only read and write fields.
    #[inline(always)]
    fn fields<T>(self, access: impl FnOnce(&mut sys::pdo_stmt_t) -> T) -> T {
        // SAFETY: the statement is alive, and the closures in this file call nothing that could reach it.
        access(unsafe { &mut *self.0 })
    }

    pub fn sql(self) -> &'a [u8] {
        // SAFETY: a statement keeps its SQL, which never changes.
        unsafe { Value::string_bytes(self.fields(|stmt| stmt.query_string)) }
    }

    pub fn is_emulated(self) -> bool {
        u64::from(self.fields(|stmt| stmt.supports_placeholders())) == u64::from(sys::PDO_PLACEHOLDER_NONE)
    }

    /// Asked while it is being prepared. `query()` executes it in the same call.
    pub fn is_of_query(self) -> bool {
        !self.fields(|stmt| stmt.active_query_string).is_null()
    }

    pub fn was_executed(self) -> bool {
        self.fields(|stmt| stmt.executed() != 0)
    }

    pub fn has_bindings(self) -> bool {
        self.fields(|stmt| !stmt.bound_params.is_null())
    }

    pub fn count_bindings(self) -> usize {
        // SAFETY: the table is null or alive.
        unsafe { self.fields(|stmt| stmt.bound_params).as_ref() }.map_or(0, |table| table.nNumOfElements as usize)
    }

    /// For a driver that has its placeholders rewritten.
    pub fn count_placeholders(self) -> usize {
        // SAFETY: the table is null or alive.
        unsafe { self.fields(|stmt| stmt.bound_param_map).as_ref() }.map_or(0, |table| table.nNumOfElements as usize)
    }

    /// Says whether the number has changed, in which case PDO describes the columns again.
    pub fn set_column_count(self, count: c_int) -> bool {
        let pdo = Pdo::get().filter(|_| self.fields(|stmt| stmt.column_count) != count);
        // SAFETY: the statement is alive.
        pdo.map(|pdo| unsafe { (pdo.php_pdo_stmt_set_column_count)(self.0, count) }).is_some()
    }

    pub(super) fn is_described(self) -> bool {
        self.fields(|stmt| !stmt.columns.is_null())
    }

    pub fn code(self) -> Code {
        Code(self.fields(|stmt| stmt.error_code))
    }

    pub fn set_code(self, code: Code) {
        self.fields(|stmt| stmt.error_code = code.0);
    }

    pub fn row_count(self) -> i64 {
        self.fields(|stmt| stmt.row_count)
    }

    pub fn set_row_count(self, count: i64) {
        self.fields(|stmt| stmt.row_count = count);
    }

    /// Reports the statement's error as its PDO's error mode says.
    pub fn report(self) {
        if let Some((pdo, _alive)) = Pdo::get().zip(self.owner_object()) {
            // SAFETY: the statement and its PDO are alive.
            unsafe { (pdo.pdo_handle_error)(self.owner().0, self.0) };
        }
    }

    pub(super) fn owner(self) -> Owner {
        #[cfg(php85)]
        let object = self.fields(|stmt| stmt.database_object_handle);
        #[cfg(not(php85))]
        // SAFETY: the zval holds an object or is undefined.
        let object =
            unsafe { Value::borrow(&raw const (*self.0).database_object_handle) }.object_ptr().unwrap_or_default();
        Owner(self.fields(|stmt| stmt.dbh), object)
    }

    /// `None` for a failed query, and once PHP has freed the PDO.
    pub fn owner_object(self) -> Option<Value> {
        let Owner(_, object) = self.owner();
        // SAFETY: a statement keeps the memory of its PDO alive.
        (!object.is_null()).then(|| unsafe { Value::share_object(object) }).filter(|object| !object.is_freed())
    }

    /// # Safety
    /// No reference count changes, so the new owner must stay alive until the former one is put back.
    pub(super) unsafe fn swap_owner(self, Owner(dbh, object): Owner) -> Owner {
        let former = self.owner();
        self.fields(|stmt| stmt.dbh = dbh);
        #[cfg(php85)]
        self.fields(|stmt| stmt.database_object_handle = object);
        #[cfg(not(php85))]
        // SAFETY: by the contract.
        unsafe {
            let new = if object.is_null() { Value::undefined() } else { Value::own_object(object) };
            new.write_to(&raw mut (*self.0).database_object_handle);
        }
        former
    }

    /// Makes PDO describe the columns again after the next execution.
    pub(super) fn forget_columns(self) {
        let Some(pdo) = Pdo::get() else { return };
        for count in [-1, self.fields(|stmt| stmt.column_count)] {
            // SAFETY: PDO frees the columns when their number changes, and no statement has a negative one.
            unsafe { (pdo.php_pdo_stmt_set_column_count)(self.0, count) };
        }
        self.fields(|stmt| stmt.set_executed(0));
    }

    /// Shows PDO no columns during `read`, which must not run PHP code.
    pub(super) fn without_columns<T>(self, read: impl FnOnce() -> T) -> T {
        let count = self.fields(|stmt| std::mem::take(&mut stmt.column_count));
        let result = read();
        self.fields(|stmt| stmt.column_count = count);
        result
    }

    /// The bound parameters. None may be added or removed while the result is in use.
    pub(super) fn parameters(self) -> impl Iterator<Item = *mut sys::pdo_bound_param_data> {
        // SAFETY: the table is null or holds pointers to parameters.
        unsafe { pointers(self.fields(|stmt| stmt.bound_params)) }
    }

    /// Shows the values that PDO has handed to the driver, with their positions. `variables` stands in for the variables.
    pub fn with_bound_values<T>(
        self,
        variables: &mut Variables,
        read: impl FnOnce(&mut dyn Iterator<Item = (usize, Bound)>) -> T,
    ) -> T {
        let describe = |parameter: *mut sys::pdo_bound_param_data| {
            // SAFETY: the parameter is alive, and holds an initialised zval. The copy keeps the value during `read`.
            unsafe {
                let kind = (*parameter).param_type & !sys::PDO_PARAM_INPUT_OUTPUT;
                ((*parameter).paramno, kind, Value::borrow(&raw const (*parameter).parameter).clone())
            }
        };
        // SAFETY: copying values changes no parameter.
        let all: Vec<_> =
            unsafe { self.with_referenced_values(variables, || self.parameters().map(describe).collect()) };
        read(&mut all.iter().filter_map(|(place, kind, value)| {
            let bound = match value.as_bytes() {
                _ if *kind == sys::PDO_PARAM_NULL || value.is_null() => Bound::Null,
                Some(bytes) if *kind == sys::PDO_PARAM_LOB => Bound::Bytes(bytes),
                Some(text) => Bound::Text(text),
                None if value.is_long() => Bound::Integer,
                None if value.is_double() => Bound::Float,
                None if value.is_bool() => Bound::Boolean,
                None => Bound::Stream,
            };
            Some((usize::try_from(*place).ok()?, bound))
        }))
    }

    fn references(self) -> impl Iterator<Item = *mut sys::zval> {
        // SAFETY: each parameter holds an initialised zval.
        self.parameters().filter_map(|parameter| unsafe {
            (*parameter).parameter.is_reference().then_some(&raw mut (*parameter).parameter)
        })
    }

    /// The values of the variables bound by reference. Drivers point into them, so they are held while a task waits.
    pub(super) fn referenced_values(self) -> Variables {
        // SAFETY: as in `references`.
        Variables(self.references().map(|reference| unsafe { Value::borrow(reference) }.clone()).collect())
    }

    /// Runs `body` with what `referenced_values` gave in place of the variables.
    ///
    /// # Safety
    /// `body` must not add or remove a parameter.
    pub(super) unsafe fn with_referenced_values<T>(self, values: &mut Variables, body: impl FnOnce() -> T) -> T {
        let places: Vec<_> = self.references().collect();
        let mut swap = || {
            for (place, value) in places.iter().zip(&mut values.0) {
                // SAFETY: both sides are owned zvals, and the second swap undoes the first.
                unsafe { ptr::swap(*place, value.as_mut_ptr()) };
            }
        };
        swap();
        let result = body();
        swap();
        result
    }
}
