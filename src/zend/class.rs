//! Class entries, and objects of any class.

use std::{
    ffi::CStr,
    ptr,
    sync::atomic::{AtomicPtr, Ordering::Relaxed},
};

use super::{Result, Value, exception, sys};

/// An internal class, found by name once it exists.
pub struct Class {
    pub name: &'static str,
    entry: AtomicPtr<sys::zend_class_entry>,
}

impl Class {
    pub const fn named(name: &'static str) -> Self {
        Self { name, entry: AtomicPtr::new(ptr::null_mut()) }
    }

    /// Null if there is no such class.
    #[inline]
    pub fn ptr(&self) -> *mut sys::zend_class_entry {
        let entry = self.entry.load(Relaxed);
        if entry.is_null() { self.resolve() } else { entry }
    }

    #[cold]
    pub fn resolve(&self) -> *mut sys::zend_class_entry {
        // SAFETY: the class table is alive from start-up on, and its elements point to class entries.
        let entry = unsafe { find::<sys::zend_class_entry>(sys::ap_classes(), self.name).as_mut() };
        let entry = entry.filter(|entry| u32::from(entry.type_ as u8) == sys::ZEND_INTERNAL_CLASS);
        let entry = entry.map_or(ptr::null_mut(), ptr::from_mut);
        self.entry.store(entry, Relaxed);
        entry
    }

    pub fn exists(&self) -> bool {
        !self.ptr().is_null()
    }

    /// An object on which no constructor has run.
    pub fn instantiate(&self) -> Result<Value> {
        if !self.exists() {
            return Err(exception::ERROR.throw(format!("Class \"{}\" not found", self.name)));
        }
        // SAFETY: the class exists.
        unsafe { Self::instantiate_entry(self.ptr()) }
    }

    /// # Safety
    /// The class must be alive.
    pub unsafe fn instantiate_entry(class: *mut sys::zend_class_entry) -> Result<Value> {
        let mut object = Value::null();
        // SAFETY: by the contract. On failure the engine leaves null and throws.
        unsafe { sys::object_init_ex(object.as_mut_ptr(), class) };
        if object.is_object() { Ok(object) } else { Err(exception::Thrown) }
    }

    /// The table of handlers that its objects share, which extensions do not export.
    pub fn handlers(&self) -> Option<&'static mut sys::zend_object_handlers> {
        let object = exception::catch(self.instantiate()).ok()?;
        // SAFETY: the object is alive. Callers name classes whose table is a writable static, and change it once.
        unsafe { (*object.object_ptr()?).handlers.cast_mut().as_mut() }
    }

    pub fn enum_case(&self, name: &CStr) -> Value {
        // SAFETY: callers name a case of an enum that this extension registered.
        unsafe { Value::share_object(sys::zend_enum_get_case_cstr(self.ptr(), name.as_ptr())) }
    }

    /// Calls this class's own method on one of its instances, past any that overrides it.
    pub fn call_on(&self, object: &Value, method: &str, args: &[Value]) -> Result<Value> {
        let object = object.object_ptr().filter(|_| object.is_a(self));
        call(object.map_or(ptr::null_mut(), |_| self.ptr()), object.unwrap_or_default(), method, args)
    }

    pub fn call_static(&self, method: &str, args: &[Value]) -> Result<Value> {
        call(self.ptr(), ptr::null_mut(), method, args)
    }
}

impl Value {
    /// Calls a method whatever its visibility.
    pub fn call_method(&self, method: &str, args: &[Value]) -> Result<Value> {
        call(self.class_ptr().unwrap_or_default(), self.object_ptr().unwrap_or_default(), method, args)
    }

    pub fn property(&self, scope: &Class, name: &str) -> Value {
        let Some(object) = self.object_ptr() else { return Value::null() };
        let mut scratch = Value::null();
        // SAFETY: the engine returns a borrowed zval, or `scratch`, which we own.
        unsafe {
            let zval = sys::zend_read_property(
                scope.ptr(),
                object,
                name.as_ptr().cast(),
                name.len(),
                true,
                scratch.as_mut_ptr(),
            );
            Value::borrow(zval).clone()
        }
    }

    pub fn set_property(&self, scope: &Class, name: &str, value: impl Into<Value>) {
        if let Some(object) = self.object_ptr() {
            // SAFETY: the engine takes its own reference to the value.
            unsafe {
                sys::zend_update_property(scope.ptr(), object, name.as_ptr().cast(), name.len(), value.into().as_ptr())
            }
        }
    }
}

fn call(
    class: *mut sys::zend_class_entry,
    object: *mut sys::zend_object,
    method: &str,
    args: &[Value],
) -> Result<Value> {
    // SAFETY: the class is null or alive, and its function table holds pointers to functions.
    let function: *mut sys::zend_function =
        unsafe { class.as_ref().map_or(ptr::null_mut(), |class| find(&raw const class.function_table, method)) };
    if function.is_null() {
        return Err(exception::ERROR.throw(format!("Call to undefined method {method}()")));
    }
    // SAFETY: the method belongs to the class of the object, which the caller keeps alive.
    unsafe { call_known(function, object, class, args) }
}

/// # Safety
/// `function` must be alive, and `object` an instance of its class, or null for a static method or a function.
pub(super) unsafe fn call_known(
    function: *mut sys::zend_function,
    object: *mut sys::zend_object,
    class: *mut sys::zend_class_entry,
    args: &[Value],
) -> Result<Value> {
    let (mut result, count) = (Value::null(), args.len() as u32);
    // SAFETY: by the contract. The engine copies the arguments.
    unsafe {
        sys::zend_call_known_function(
            function,
            object,
            class,
            result.as_mut_ptr(),
            count,
            args.as_ptr().cast_mut().cast(),
            ptr::null_mut(),
        );
    }
    exception::check().map(|()| result)
}

/// Looks a name up, in any letter case, in one of the engine's tables of pointers.
///
/// # Safety
/// The table must be alive and hold pointers to `T`.
pub unsafe fn find<T>(table: *const sys::HashTable, name: &str) -> *mut T {
    let lower;
    let name = if name.bytes().any(|byte| byte.is_ascii_uppercase()) {
        lower = name.to_ascii_lowercase();
        &lower
    } else {
        name
    };
    // SAFETY: by the contract.
    unsafe {
        sys::zend_hash_str_find(table, name.as_ptr().cast(), name.len())
            .as_ref()
            .map_or(ptr::null_mut(), |zval| zval.value.ptr.cast())
    }
}

/// Every pointer in one of the engine's tables.
///
/// # Safety
/// The table must hold pointers to `T`, and not change while the iterator lives.
pub unsafe fn pointers<T>(table: *const sys::HashTable) -> impl Iterator<Item = *mut T> {
    // SAFETY: by the contract. A table with string keys is an array of buckets, some of them deleted.
    unsafe {
        let buckets = std::slice::from_raw_parts((*table).__bindgen_anon_1.arData, (*table).nNumUsed as usize);
        buckets
            .iter()
            .filter(|bucket| bucket.val.u1.type_info != sys::IS_UNDEF)
            .map(|bucket| bucket.val.value.ptr.cast())
    }
}
