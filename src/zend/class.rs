//! Class entries, and objects of any class.

use std::{
    ffi::CStr,
    ptr,
    sync::atomic::{AtomicPtr, Ordering::Relaxed},
};

use super::{Result, Thrown, Value, sys, table::find};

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

    /// `None` if there is no such class, or if making the object throws.
    pub(super) fn new_object(&self) -> Option<Value> {
        // SAFETY: the class exists.
        self.exists().then(|| unsafe { Self::instantiate_entry(self.ptr()) }.ok())?
    }

    /// # Safety
    /// The class must be alive.
    pub unsafe fn instantiate_entry(class: *mut sys::zend_class_entry) -> Result<Value> {
        let mut object = Value::null();
        // SAFETY: by the contract. On failure the engine leaves null and throws.
        unsafe { sys::object_init_ex(object.as_mut_ptr(), class) };
        if object.is_object() { Ok(object) } else { Err(Thrown) }
    }

    pub fn enum_case(&self, name: &CStr) -> Value {
        // SAFETY: callers name a case of an enum that this extension registered.
        unsafe { Value::share_object(sys::ap_enum_case(self.ptr(), name.as_ptr())) }
    }
}

impl Value {
    /// As `clone` does it, for an object whose class allows that.
    #[cfg(feature = "clickhouse")]
    pub fn clone_object(&self) -> Result<Self> {
        // SAFETY: the value keeps the object alive, and the handler returns a new one.
        let copy = self
            .object_ptr()
            .and_then(|object| unsafe { Some(Self::own_object((*(*object).handlers).clone_obj?(object))) });
        super::exception::check().map(|()| copy.unwrap_or_else(|| self.clone()))
    }

    /// As `(object)` does it.
    #[cfg(feature = "clickhouse")]
    pub fn into_object(mut self) -> Self {
        // SAFETY: the engine converts a value that we own in its place.
        unsafe { sys::convert_to_object(self.as_mut_ptr()) };
        self
    }

    #[inline]
    pub fn is_a(&self, class: &Class) -> bool {
        let class = class.ptr();
        // SAFETY: class entries live as long as their objects; an unregistered class is null and is not passed on.
        self.class_ptr()
            .is_some_and(|own| own == class || !class.is_null() && unsafe { sys::instanceof_function_slow(own, class) })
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

impl Value {
    /// Empty if it is no object.
    pub fn class_name(&self) -> &[u8] {
        // SAFETY: the value keeps its class alive.
        self.class_ptr().map_or(&[], |class| unsafe { Self::string_bytes((*class).name) })
    }

    /// The names of an object's class, of its parent classes and of its interfaces.
    pub fn type_names(&self) -> Vec<&[u8]> {
        // SAFETY: the value keeps its class alive, which is linked, and so has its parent and its interfaces.
        unsafe {
            let Some(class) = self.class_ptr().and_then(|class| class.as_ref()) else { return Vec::new() };
            let interfaces =
                (0..class.num_interfaces as usize).map(|index| &**class.__bindgen_anon_3.interfaces.add(index));
            let classes = std::iter::successors(Some(class), |class| class.__bindgen_anon_1.parent.as_ref());
            classes.chain(interfaces).map(|class| Self::string_bytes(class.name)).collect()
        }
    }
}
