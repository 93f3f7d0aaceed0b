//! An owned PHP value.

use std::{mem::ManuallyDrop, ops::Deref, ptr};

use ext_php_rs::types::Zval;

use super::{is_sweeping, sys};

/// Reads like ext-php-rs's `Zval`. Unlike it, it counts references inline and may be dropped during the sweep.
#[repr(transparent)]
pub struct Value(ManuallyDrop<Zval>);

#[repr(C)]
struct Parts(usize, u32, u32);

const COUNTED: u32 = 1 << 8;

impl Value {
    #[inline]
    pub(super) fn from_parts(type_info: u32, payload: usize) -> Self {
        // SAFETY: a zval is a payload word followed by two 32-bit fields, and every caller passes a matching pair.
        unsafe { std::mem::transmute::<Parts, Self>(Parts(payload, type_info, 0)) }
    }

    #[inline]
    pub fn null() -> Self {
        Self::from_parts(sys::IS_NULL, 0)
    }

    /// What the engine's structs hold where there is no value.
    #[inline]
    pub fn undefined() -> Self {
        Self::from_parts(sys::IS_UNDEF, 0)
    }

    pub fn bytes(bytes: &[u8]) -> Self {
        let mut value = Self::null();
        // SAFETY: the engine copies the bytes into a string that `value` owns.
        unsafe { sys::ap_new_string(value.as_mut_ptr(), bytes.as_ptr().cast(), bytes.len()) };
        value
    }

    /// # Safety
    /// The object must be alive, and the caller gives up one reference to it.
    #[inline]
    pub unsafe fn own_object(object: *mut sys::zend_object) -> Self {
        Self::from_parts(sys::IS_OBJECT_EX, object as usize)
    }

    /// # Safety
    /// The object must be alive.
    #[inline]
    pub unsafe fn share_object(object: *mut sys::zend_object) -> Self {
        // SAFETY: the borrowed value is never dropped, so only the clone holds a reference.
        Self::clone(&ManuallyDrop::new(unsafe { Self::own_object(object) }))
    }

    /// # Safety
    /// The resource must be alive.
    pub unsafe fn share_resource(resource: *mut std::ffi::c_void) -> Self {
        Self::clone(&ManuallyDrop::new(Self::from_parts(sys::IS_RESOURCE | COUNTED, resource as usize)))
    }

    /// # Safety
    /// The string must be alive.
    #[inline]
    pub unsafe fn share_string(string: *const sys::zend_string) -> Self {
        // SAFETY: the borrowed value is never dropped, so only the clone holds a reference.
        Self::clone(&ManuallyDrop::new(unsafe { Self::own_string(string) }))
    }

    /// # Safety
    /// The string must be alive, and the caller gives up one reference to it.
    #[inline]
    pub unsafe fn own_string(string: *const sys::zend_string) -> Self {
        // SAFETY: the string is alive. Interned strings are marked immutable and are not counted.
        let interned = unsafe { (*string).gc.u.type_info } & sys::GC_IMMUTABLE != 0;
        let type_info = if interned { sys::IS_STRING } else { sys::IS_STRING | COUNTED };
        Self::from_parts(type_info, string as usize)
    }

    /// Views a zval that the engine owns, through a PHP reference if it is one.
    ///
    /// As `borrow`, but a reference stays one.
    ///
    /// # Safety
    /// As for `borrow`.
    pub(super) unsafe fn borrow_as_is<'a>(zval: *const Zval) -> &'a Self {
        // SAFETY: `Value` is a transparent zval.
        unsafe { &*zval.cast() }
    }

    /// # Safety
    /// The zval must be initialised and stay unchanged for `'a`.
    #[inline]
    pub unsafe fn borrow<'a>(zval: *const Zval) -> &'a Self {
        // SAFETY: `Value` is a transparent zval, and the payload of a reference is a `zend_reference`.
        unsafe {
            let value = &*zval.cast::<Self>();
            if value.kind() == sys::IS_REFERENCE { &*(&raw const (*value.value.ref_).val).cast() } else { value }
        }
    }

    /// # Safety
    /// `target` must be writable. What it held is not released.
    #[inline]
    pub unsafe fn write_to(self, target: *mut Zval) {
        let this = ManuallyDrop::new(self);
        // SAFETY: by the contract. The last four bytes of a zval belong to its container, so they stay.
        unsafe { ptr::copy_nonoverlapping(this.as_ptr().cast::<u8>(), target.cast::<u8>(), 12) }
    }

    #[inline]
    pub fn as_ptr(&self) -> *mut Zval {
        ptr::from_ref(self).cast_mut().cast()
    }

    #[inline]
    pub fn as_mut_ptr(&mut self) -> *mut Zval {
        ptr::from_mut(self).cast()
    }

    #[inline]
    fn type_info(&self) -> u32 {
        // SAFETY: both members of the union are plain integers.
        unsafe { self.u1.type_info }
    }

    /// One of the engine's `IS_*` constants.
    #[inline]
    pub fn kind(&self) -> u32 {
        self.type_info() & 0xff
    }

    /// The address of a string, array, object or resource: its identity for as long as it lives.
    #[inline]
    pub fn address(&self) -> usize {
        // SAFETY: any payload can be read as an integer.
        unsafe { self.value.lval as usize }
    }

    #[inline]
    pub fn object_ptr(&self) -> Option<*mut sys::zend_object> {
        (self.kind() == sys::IS_OBJECT).then(|| self.address() as *mut _)
    }

    /// The struct in which an extension has embedded the object.
    #[inline]
    pub fn container<T>(&self) -> Option<*mut T> {
        // SAFETY: this value keeps the object alive, and its handlers say how far into the struct it lies.
        self.object_ptr().map(|object| unsafe { object.byte_sub((*(*object).handlers).offset as usize) }.cast())
    }

    #[inline]
    pub fn class_ptr(&self) -> Option<*mut sys::zend_class_entry> {
        // SAFETY: this value keeps the object alive.
        self.object_ptr().map(|object| unsafe { (*object).ce })
    }

    #[inline]
    pub fn as_bytes(&self) -> Option<&[u8]> {
        // SAFETY: this value keeps the string alive.
        (self.kind() == sys::IS_STRING).then(|| unsafe { Self::string_bytes(self.address() as *const _) })
    }

    /// # Safety
    /// The string must stay alive for `'a`.
    #[inline]
    pub unsafe fn string_bytes<'a>(string: *const sys::zend_string) -> &'a [u8] {
        // SAFETY: a string's bytes follow its header.
        unsafe { std::slice::from_raw_parts((&raw const (*string).val).cast(), (*string).len) }
    }

    /// A string as text for a message. Anything else is empty.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(self.as_bytes().unwrap_or_default()).into_owned()
    }

    pub fn is_truthy(&self) -> bool {
        // SAFETY: the engine only reads the zval.
        unsafe { sys::zend_is_true(self.as_ptr()) as u8 != 0 }
    }

    /// For an open stream that has one, its descriptor, and whether PHP has read ahead of the script.
    pub fn pollable_descriptor(&self) -> Option<(i32, bool)> {
        let mut has_buffered = false;
        // SAFETY: the engine only reads the zval.
        let descriptor = unsafe { sys::ap_pollable_descriptor(self.as_ptr(), &raw mut has_buffered) };
        (descriptor >= 0).then_some((descriptor, has_buffered))
    }

    /// The name that PHP's type errors use.
    pub fn type_name(&self) -> String {
        match self.class_ptr() {
            // SAFETY: a class keeps its name alive.
            Some(class) => unsafe { Self::share_string((*class).name) }.text(),
            None => {
                // SAFETY: the engine returns a static C string.
                unsafe { std::ffi::CStr::from_ptr(sys::zend_zval_type_name(self.as_ptr())) }.to_string_lossy().into()
            }
        }
    }

    /// Whether the engine has begun to free the object. It may do so while references remain, in a cycle or at shutdown.
    #[inline]
    pub fn is_freed(&self) -> bool {
        const FREE_CALLED: u32 = 1 << 9;
        // SAFETY: this value keeps the object's memory.
        self.object_ptr().is_some_and(|object| unsafe { (*object).gc.u.type_info } & FREE_CALLED != 0)
    }

    #[inline]
    pub fn is_last_reference(&self) -> bool {
        // SAFETY: a counted payload starts with its count.
        self.type_info() & COUNTED != 0 && unsafe { (*self.value.counted).gc.refcount } == 1
    }

    /// Drops a string, or a copy whose original is still in use. The cycle collector need not hear of either, so it does not run.
    #[inline(always)]
    pub fn drop_quietly(self) {
        if self.type_info() & COUNTED != 0 && !self.is_last_reference() {
            // SAFETY: this value owns one of several references.
            unsafe { (*ManuallyDrop::new(self).value.counted).gc.refcount -= 1 };
        }
    }

    /// Keeps an object from ever being destructed or released by this reference.
    pub fn abandon(self) {
        const DESTRUCTOR_CALLED: u32 = 1 << 8;
        if let Some(object) = ManuallyDrop::new(self).object_ptr() {
            // SAFETY: the object is alive, and this is the flag that the engine itself sets.
            unsafe { (*object).gc.u.type_info |= DESTRUCTOR_CALLED };
        }
    }
}

impl Deref for Value {
    type Target = Zval;

    #[inline]
    fn deref(&self) -> &Zval {
        &self.0
    }
}

impl Default for Value {
    #[inline]
    fn default() -> Self {
        Self::null()
    }
}

impl Clone for Value {
    #[inline]
    fn clone(&self) -> Self {
        if self.type_info() & COUNTED != 0 {
            // SAFETY: a counted payload starts with its count.
            unsafe { (*self.value.counted).gc.refcount += 1 };
        }
        Self::from_parts(self.type_info(), self.address())
    }
}

impl Drop for Value {
    #[inline(always)]
    fn drop(&mut self) {
        if self.type_info() & COUNTED != 0 && (!is_sweeping() || self.kind() == sys::IS_STRING) {
            // SAFETY: this value owns one reference. By the sweep the engine has torn its objects down, but not its heap.
            unsafe { sys::zval_ptr_dtor(self.as_mut_ptr()) }
        }
    }
}

impl From<bool> for Value {
    #[inline]
    fn from(value: bool) -> Self {
        Self::from_parts(if value { sys::IS_TRUE } else { sys::IS_FALSE }, 0)
    }
}

impl From<i64> for Value {
    #[inline]
    fn from(value: i64) -> Self {
        Self::from_parts(sys::IS_LONG, value as usize)
    }
}

impl From<u64> for Value {
    fn from(value: u64) -> Self {
        i64::try_from(value).unwrap_or(i64::MAX).into()
    }
}

impl From<usize> for Value {
    fn from(value: usize) -> Self {
        (value as u64).into()
    }
}

impl From<f64> for Value {
    #[inline]
    fn from(value: f64) -> Self {
        Self::from_parts(sys::IS_DOUBLE, value.to_bits() as usize)
    }
}

impl From<&str> for Value {
    fn from(value: &str) -> Self {
        Self::bytes(value.as_bytes())
    }
}

impl From<()> for Value {
    #[inline]
    fn from((): ()) -> Self {
        Self::null()
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    #[inline]
    fn from(value: Option<T>) -> Self {
        value.map_or_else(Self::null, Into::into)
    }
}
