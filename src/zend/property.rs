//! A declared property whose value is exchanged from outside, whatever its visibility.

use std::{ffi::CStr, mem::ManuallyDrop, ptr};

use super::{Class, Result, Thrown, Value, exception, sys};

static WEAK_REFERENCE: Class = Class::named("WeakReference");

/// A class's declaration of a property. It is good until the request ends.
#[derive(Clone, Copy, PartialEq)]
pub struct Declared(pub(super) *mut sys::zend_property_info);

/// One property of one object, a static one, or a variable that closures share. It does not keep the object alive.
pub struct Property {
    declared: Declared,
    /// A `WeakReference`, or the reference that the closures have.
    owner: Option<Value>,
    slot: *mut sys::zval,
}

/// A value that suits one property.
pub struct PropertyValue(Declared, Value);

impl Declared {
    /// The target is an object or a class name, which is autoloaded. The inner error says what is wrong with which of the two.
    pub fn find(target: &Value, name: &Value) -> Result<std::result::Result<Self, (usize, String)>> {
        // SAFETY: both are passed on only as strings. The engine returns null or what lives as long as the request.
        unsafe {
            let look_up =
                || target.as_bytes().map_or(ptr::null_mut(), |_| sys::zend_lookup_class(target.address() as _));
            let class = target.class_ptr().unwrap_or_else(look_up);
            exception::check()?;
            let Some(class_name) = class.as_ref().map(|class| Value::share_string(class.name).text()) else {
                return Ok(Err((0, format!("must be an object or the name of a class, \"{}\" given", target.text()))));
            };
            let found = name.as_bytes().map_or(ptr::null_mut(), |_| sys::ap_find_property(class, name.address() as _));
            let obstacle = if found.is_null() { c"not declared".as_ptr() } else { sys::ap_property_obstacle(found) };
            if obstacle.is_null() {
                return Ok(Ok(Self(found)));
            }
            let obstacle = CStr::from_ptr(obstacle).to_string_lossy();
            Ok(Err((1, format!("cannot be isolated: {class_name}::${} is {obstacle}", name.text()))))
        }
    }

    pub fn is_static(self) -> bool {
        // SAFETY: it lives as long as the request.
        unsafe { (*self.0).flags & sys::ZEND_ACC_STATIC != 0 }
    }

    pub fn is_readonly(self) -> bool {
        // SAFETY: as in `is_static`.
        unsafe { (*self.0).flags & sys::ZEND_ACC_READONLY != 0 }
    }

    pub fn name(&self) -> &[u8] {
        // SAFETY: as in `is_static`.
        let mangled = unsafe { Value::string_bytes((*self.0).name) };
        mangled.rsplit(|byte| *byte == 0).next().unwrap_or(mangled)
    }

    /// Where an object has it, in bytes.
    pub(super) fn offset(self) -> usize {
        // SAFETY: as in `is_static`.
        unsafe { (*self.0).offset as usize }
    }

    pub fn is_in(self, object: &Value) -> bool {
        // SAFETY: as in `is_static`, and the value keeps its class alive.
        unsafe {
            let own = object.class_ptr().and_then(|class| class.as_ref());
            std::iter::successors(own, |class| class.__bindgen_anon_1.parent.as_ref())
                .any(|class| ptr::eq(class, (*self.0).ce))
        }
    }

    /// Those that have a place in the object, also the private ones of its parent classes.
    pub fn all_of(object: &Value) -> Vec<Self> {
        // SAFETY: the value keeps its class alive, whose table has an entry for each place.
        unsafe {
            let class = object.class_ptr().and_then(|class| class.as_ref());
            let Some(class) = class.filter(|class| !class.properties_info_table.is_null()) else { return Vec::new() };
            let table =
                std::slice::from_raw_parts(class.properties_info_table, class.default_properties_count as usize);
            table.iter().filter(|info| !info.is_null()).map(|info| Self(*info)).collect()
        }
    }

    /// The declaration that counts for the object, whose class may have repeated this one.
    pub fn as_in(self, object: &Value) -> Self {
        Self::all_of(object).into_iter().find(|own| own.offset() == self.offset()).unwrap_or(self)
    }

    /// Shows what is in the object's place for it. `read` must not run PHP code.
    pub fn peek<T>(self, object: &Value, read: impl FnOnce(&Value) -> T) -> T {
        let object = object.object_ptr().filter(|_| !self.is_static() && self.is_in(object));
        // SAFETY: the object has that property.
        read(unsafe { Value::borrow(object.expect("it has the property").byte_add(self.offset()).cast()) })
    }
}

impl Value {
    /// The value itself, unless it is a lazy object. That is initialised, and a proxy gives the object behind it.
    pub fn initialized(&self) -> Result<Self> {
        let Some(object) = self.object_ptr() else { return Ok(self.clone()) };
        // SAFETY: this value keeps the object alive, and a proxy keeps the one behind it.
        unsafe { sys::ap_initialize(object).as_mut().map(|object| Self::share_object(object)).ok_or(Thrown) }
    }
}

impl PropertyValue {
    fn copy_from(declared: Declared, source: *mut sys::zval) -> Self {
        let mut copy = Value::null();
        // SAFETY: the callers pass an initialised zval.
        unsafe { sys::ap_copy_property(copy.as_mut_ptr(), source, false) };
        Self(declared, copy)
    }

    /// No variable that is bound to the original is bound to the copy.
    pub fn copy(&self) -> Self {
        Self::copy_from(self.0, self.1.as_ptr())
    }

    /// It must have a copy elsewhere, or it stays until the request ends. This runs no PHP code.
    pub fn drop_quietly(self) {
        if self.1.is_last_reference() { std::mem::forget(self) } else { self.1.drop_quietly() }
    }
}

impl Property {
    /// The object is ignored for a static property, and must otherwise have it.
    pub fn new(declared: Declared, object: &Value) -> Result<Self> {
        let object = Some(object).filter(|_| !declared.is_static());
        assert!(object.is_none_or(|object| declared.is_in(object)));
        let owner =
            object.map(|object| WEAK_REFERENCE.call_static("create", std::slice::from_ref(object))).transpose()?;
        // SAFETY: the struct around a `WeakReference` is private, but has at least one word in front of the engine's part.
        if owner.as_ref().and_then(Value::container).map(|start| unsafe { *start })
            != object.and_then(Value::object_ptr)
        {
            return Err(
                super::exception::ERROR.throw("async_pool does not know the layout of WeakReference in this PHP")
            );
        }
        // SAFETY: the object has that property, or it is static.
        let slot = unsafe { sys::ap_property_slot(declared.0, object.and_then(Value::object_ptr).unwrap_or_default()) };
        if slot.is_null() { Err(Thrown) } else { Ok(Self { declared, owner, slot }) }
    }

    /// `None` unless it is a reference that no typed property has.
    pub fn of_variable(reference: Value) -> Option<Self> {
        // SAFETY: a reference has a value inside for as long as it is held.
        let inner = unsafe { (reference.kind() == sys::IS_REFERENCE).then(|| &mut *reference.value.ref_)? };
        // SAFETY: each kind of source is a pointer.
        let is_plain = unsafe { inner.sources.ptr.is_null() };
        is_plain.then_some(Self {
            declared: Declared(ptr::null_mut()),
            slot: &raw mut inner.val,
            owner: Some(reference),
        })
    }

    /// Tells it from every other property for as long as this is kept.
    pub fn key(&self) -> (usize, usize) {
        (self.slot.addr(), self.owner.as_ref().map_or(0, Value::address))
    }

    /// `None` once the object or the closures have gone, and null if there is no object.
    fn object(&self) -> Option<*mut sys::zend_object> {
        let Some(owner) = &self.owner else { return Some(ptr::null_mut()) };
        if self.declared.0.is_null() {
            // SAFETY: the owner is a reference. One that a typed property has taken since must keep to that type.
            let is_plain = unsafe { (*owner.value.ref_).sources.ptr.is_null() };
            return (is_plain && !owner.is_last_reference()).then(ptr::null_mut);
        }
        // SAFETY: a `WeakReference` begins with its object, which is null once that has been freed.
        unsafe {
            let object = Some(*owner.container::<*mut sys::zend_object>()?).filter(|object| !object.is_null())?;
            (!ManuallyDrop::new(Value::own_object(object)).is_freed()).then_some(object)
        }
    }

    /// Another must stand for the same property.
    pub fn drop_quietly(self) {
        self.owner.into_iter().for_each(Value::drop_quietly);
    }

    pub fn is_alive(&self) -> bool {
        self.object().is_some()
    }

    pub fn read(&self) -> Option<PropertyValue> {
        self.object().map(|_| PropertyValue::copy_from(self.declared, self.slot))
    }

    /// What a new object has.
    pub fn default(&self) -> Option<PropertyValue> {
        let object = self.object().filter(|object| !object.is_null())?;
        // SAFETY: the object is alive and has that property.
        Some(PropertyValue::copy_from(self.declared, unsafe { sys::ap_property_default(self.declared.0, object) }))
    }

    /// Whether its value is that very one.
    #[inline]
    pub fn has(&self, content: &PropertyValue) -> bool {
        // SAFETY: the slot lives as long as the object.
        self.object().is_none_or(|_| unsafe {
            let kind = (*self.slot).u1.type_info & 0xff;
            kind == content.1.kind() && (kind <= sys::IS_TRUE || (*self.slot).value.ptr as usize == content.1.address())
        })
    }

    /// Returns the former value, which will never be put back.
    pub fn replace(&self, content: PropertyValue) -> PropertyValue {
        self.swap(content, true)
    }

    /// Returns the former value. A variable that is bound to it is so again when it is put back.
    pub fn exchange(&self, content: PropertyValue) -> PropertyValue {
        self.swap(content, false)
    }

    fn swap(&self, mut content: PropertyValue, is_for_good: bool) -> PropertyValue {
        if let Some(object) = self.object().filter(|_| content.0 == self.declared) {
            // SAFETY: the slot is alive, and the value has come from a property with the same declaration.
            unsafe { sys::ap_swap_property(self.declared.0, object, self.slot, content.1.as_mut_ptr(), is_for_good) };
        }
        content
    }
}
