//! PDO's struct for a statement.

use std::{ffi::c_void, ptr};

use super::{Core, Dbh, pointers};
use crate::zend::{Value, sys};

#[derive(Clone, Copy, PartialEq)]
pub struct Stmt(pub *mut sys::pdo_stmt_t);

/// What ties a statement to its PDO.
#[derive(Clone, Copy)]
pub struct Owner(Dbh, *mut sys::zend_object);

impl Owner {
    pub fn new(dbh: Dbh, object: &Value) -> Self {
        Self(dbh, object.object_ptr().unwrap_or_default())
    }
}

impl Stmt {
    /// `None` for a statement that no PDO has made.
    #[inline]
    pub fn of(object: &Value) -> Option<Self> {
        Some(Self(object.container()?)).filter(|stmt| !stmt.fields().dbh.is_null() && !stmt.fields().methods.is_null())
    }

    /// The reference must not be kept across a call into PHP or the driver.
    #[inline]
    pub fn fields<'a>(self) -> &'a mut sys::pdo_stmt_t {
        // SAFETY: see the head of the parent module.
        unsafe { &mut *self.0 }
    }

    /// The driver's own struct.
    #[inline]
    pub fn private<T>(self) -> *mut T {
        self.fields().driver_data.cast()
    }

    pub fn sql<'a>(self) -> &'a [u8] {
        // SAFETY: a statement keeps its SQL, which never changes.
        unsafe { Value::string_bytes(self.fields().query_string) }
    }

    pub fn is_emulated(self) -> bool {
        u64::from(self.fields().supports_placeholders()) == u64::from(sys::PDO_PLACEHOLDER_NONE)
    }

    /// Changes no reference count, so the former owner must be put back.
    #[inline]
    pub fn swap_owner(self, Owner(dbh, object): Owner) -> Owner {
        let fields = self.fields();
        #[cfg(php85)]
        let former = std::mem::replace(&mut fields.database_object_handle, object);
        #[cfg(not(php85))]
        // SAFETY: the zval holds an object or is undefined, and neither value is released here.
        let former = unsafe {
            let new = if object.is_null() { Value::undefined() } else { Value::own_object(object) };
            std::mem::ManuallyDrop::new(ptr::replace((&raw mut fields.database_object_handle).cast::<Value>(), new))
                .object_ptr()
                .unwrap_or_default()
        };
        Owner(Dbh(std::mem::replace(&mut fields.dbh, dbh.0)), former)
    }

    pub fn owner_object(self) -> Option<Value> {
        let owner = self.swap_owner(Owner(Dbh(ptr::null_mut()), ptr::null_mut()));
        self.swap_owner(owner);
        // SAFETY: a statement keeps its PDO alive.
        (!owner.1.is_null()).then(|| unsafe { Value::share_object(owner.1) })
    }

    /// Takes over the table that maps names to positions, and frees the former one.
    pub fn replace_parameter_map(self, map: *mut sys::HashTable) {
        let former = std::mem::replace(&mut self.fields().bound_param_map, map);
        if !former.is_null() {
            // SAFETY: PDO allocated the table for this statement alone.
            unsafe {
                sys::zend_hash_destroy(former);
                sys::ap_free(former.cast());
            }
        }
    }

    /// Makes PDO describe the columns again after the next execution.
    pub fn forget_columns(self) {
        let count = self.fields().column_count;
        Core::get().inspect(|core| {
            // SAFETY: PDO frees the columns when their number changes, and no statement has a negative one.
            [-1, count].into_iter().for_each(|count| unsafe { (core.php_pdo_stmt_set_column_count)(self.0, count) })
        });
        self.fields().set_executed(0);
    }

    /// The bound parameters. None may be added or removed while the result is in use.
    pub fn parameters(self) -> Vec<*mut sys::pdo_bound_param_data> {
        // SAFETY: the table is null or holds pointers to parameters.
        unsafe { pointers(self.fields().bound_params) }
    }

    fn references(self) -> impl Iterator<Item = *mut sys::zval> {
        // SAFETY: each parameter holds an initialised zval.
        self.parameters().into_iter().filter_map(|parameter| unsafe {
            (*parameter).parameter.is_reference().then_some(&raw mut (*parameter).parameter)
        })
    }

    /// The values of the variables bound by reference. Drivers point into them, so they are held while a task waits.
    pub fn referenced_values(self) -> Vec<Value> {
        // SAFETY: as in `references`.
        self.references().map(|reference| unsafe { Value::borrow(reference) }.clone()).collect()
    }

    /// Runs `body` with what `referenced_values` gave in place of the variables.
    pub fn with_referenced_values<T>(self, values: &mut [Value], body: impl FnOnce() -> T) -> T {
        let places: Vec<_> = self.references().collect();
        let mut swap = || {
            // SAFETY: both sides are owned zvals, and the second swap undoes the first.
            places.iter().zip(&mut *values).for_each(|(place, value)| unsafe { ptr::swap(*place, value.as_mut_ptr()) })
        };
        swap();
        let result = body();
        swap();
        result
    }

    /// False for a statement that its PDO made before the constructor was called again.
    pub fn belongs_to(self, dbh: Dbh) -> bool {
        // SAFETY: all three drivers keep their handle first in their statement.
        Some(&dbh.fields().driver_data) == unsafe { self.private::<*mut c_void>().as_ref() }
    }

    /// A copy that stands in for the statement after PHP has freed it, for the driver's sake alone.
    pub fn into_shell(self) -> Box<std::mem::MaybeUninit<sys::pdo_stmt_t>> {
        let mut shell = Box::new(std::mem::MaybeUninit::<sys::pdo_stmt_t>::zeroed());
        let copy = Self(shell.as_mut_ptr()).fields();
        (copy.dbh, copy.driver_data) =
            (self.fields().dbh, std::mem::replace(&mut self.fields().driver_data, ptr::null_mut::<c_void>()));
        shell
    }
}
