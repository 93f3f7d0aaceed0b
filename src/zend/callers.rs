//! The methods that have led to the running call.

use super::{Value, Versioned, engine, sys};

/// A running method of the script's.
pub struct CallerFrame<'a> {
    /// The class that declares it, or that uses the trait which does.
    pub class: &'a [u8],
    pub method: &'a [u8],
    this: &'a Value,
    scope: *mut sys::zend_class_entry,
}

impl CallerFrame<'_> {
    pub fn this(&self) -> Value {
        // SAFETY: the frame keeps its object alive.
        self.this.object_ptr().map_or(Value::null(), |object| unsafe { Value::share_object(object) })
    }

    /// A declared property, of any visibility.
    pub fn integer(&self, property: &str) -> Option<i64> {
        // SAFETY: the class is alive, its table holds descriptions of properties, and the object has a slot for each.
        unsafe {
            let found = sys::zend_hash_str_find(
                &raw const (*self.scope).properties_info,
                property.as_ptr().cast(),
                property.len(),
            );
            let info = found.as_ref()?.value.ptr.cast::<sys::zend_property_info>();
            let offset = info.as_ref().filter(|info| info.flags & sys::ZEND_ACC_STATIC == 0)?.offset;
            Versioned::of(self.this).inspect(Versioned::touch);
            Value::borrow(self.this.object_ptr()?.byte_add(offset as usize).cast()).long()
        }
    }
}

/// Shows the methods among the innermost `depth` frames, innermost first. `visit` must not wait or run PHP code.
pub fn visit_callers(depth: usize, mut visit: impl FnMut(&CallerFrame)) {
    let mut frame = engine::current_frame() as *const sys::zend_execute_data;
    for _ in 0..depth {
        // SAFETY: the chain of running frames is alive, with their functions, names and classes.
        unsafe {
            let Some(current) = frame.as_ref() else { return };
            frame = current.prev_execute_data;
            let Some(function) = current.func.as_ref().map(|function| &function.common) else { continue };
            let this = Value::borrow(&raw const current.This);
            // A closure can be bound to the scope of one class and to an object of another.
            let is_in_scope =
                |class: *mut _| class == function.scope || sys::instanceof_function_slow(class, function.scope);
            if !function.scope.is_null()
                && !function.function_name.is_null()
                && this.class_ptr().is_some_and(is_in_scope)
            {
                let (class, method) =
                    (Value::string_bytes((*function.scope).name), Value::string_bytes(function.function_name));
                visit(&CallerFrame { class, method, this, scope: function.scope });
            }
        }
    }
}
