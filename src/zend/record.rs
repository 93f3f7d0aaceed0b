//! Final classes that only carry values, in readonly properties.

use ext_php_rs::flags::ClassFlags;

use super::{Class, Result, Value, sys};

/// The type of a property.
#[derive(Clone, Copy)]
pub enum Field {
    Bool,
    Int,
    Float,
    String,
    StringOrNull,
    Mixed,
    ObjectOrNull(&'static str),
}

pub struct Record<const N: usize> {
    class: Class,
    fields: [(&'static str, Field); N],
}

impl<const N: usize> Record<N> {
    pub const fn named(name: &'static str, fields: [(&'static str, Field); N]) -> Self {
        Self { class: Class::named(name), fields }
    }

    /// Only for start-up.
    pub fn declare(&'static self) {
        self.class.declare().flags(ClassFlags::Final | ClassFlags::NoDynamicProperties).register();
        for (name, field) in self.fields {
            self.class.declare_property(name, field, sys::ZEND_ACC_PUBLIC | sys::ZEND_ACC_READONLY);
        }
    }

    /// The values must have the types of the fields.
    pub fn make(&self, values: [Value; N]) -> Result<Value> {
        let object = self.class.instantiate()?;
        for (index, value) in values.into_iter().enumerate() {
            // SAFETY: the new object has a slot for each field, in that order, and all are empty.
            unsafe { value.write_to(sys::ap_claim_slot(object.address() as *mut _, index as u32)) };
        }
        Ok(object)
    }
}

impl Class {
    /// Only for start-up. `flags` has the visibility.
    pub fn declare_property(&self, name: &str, field: Field, flags: u32) {
        const NULL: u32 = 1 << sys::IS_NULL;
        let (mask, class) = match field {
            Field::Bool => (1 << sys::IS_FALSE | 1 << sys::IS_TRUE, ""),
            Field::Int => (1 << sys::IS_LONG, ""),
            Field::Float => (1 << sys::IS_DOUBLE, ""),
            Field::String => (1 << sys::IS_STRING, ""),
            Field::StringOrNull => (1 << sys::IS_STRING | NULL, ""),
            Field::Mixed => ((2 << sys::IS_RESOURCE) - NULL, ""),
            Field::ObjectOrNull(class) => (NULL, class),
        };
        let (name, class) = ((name.as_ptr().cast(), name.len()), (class.as_ptr().cast(), class.len()));
        // SAFETY: the class has just been registered, and the engine copies both names.
        unsafe { sys::ap_declare_property(self.ptr(), name.0, name.1, mask, class.0, class.1, flags) }
    }
}
