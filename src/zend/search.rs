//! Finding the objects that values lead to.

use std::{ffi::c_void, mem::ManuallyDrop};

use foldhash::HashSet;

use super::{Value, sys};

type Node = *mut sys::zend_refcounted;

/// It holds no reference to what it has found, so no PHP code may run while it is in use.
#[derive(Default)]
pub struct Search {
    seen: HashSet<Node>,
    pending: Vec<Node>,
}

unsafe extern "C" fn note(search: *mut c_void, node: *mut c_void) {
    // SAFETY: the methods below pass their search, which they do not use meanwhile.
    let search = unsafe { &mut *search.cast::<Search>() };
    if search.seen.insert(node.cast()) {
        search.pending.push(node.cast());
    }
}

impl Search {
    fn as_data(&mut self) -> *mut c_void {
        std::ptr::from_mut(self).cast()
    }

    pub fn add(&mut self, value: &Value) {
        // SAFETY: it is one value.
        unsafe { sys::ap_each_node(value.as_ptr(), 1, Some(note), self.as_data()) };
    }

    /// All that the object holds for the running task.
    pub fn add_members(&mut self, object: &Value) {
        // SAFETY: the value keeps it alive.
        object.object_ptr().inspect(|object| unsafe { sys::ap_each_member(*object, Some(note), self.as_data()) });
    }

    /// The variables and objects of the running calls.
    pub fn add_variables(&mut self) {
        // SAFETY: it reads the running frames.
        unsafe { sys::ap_each_variable(Some(note), self.as_data()) };
    }

    /// Gives each object once. It looks into arrays, and leaves objects to the caller.
    pub fn next_object(&mut self) -> Option<ManuallyDrop<Value>> {
        loop {
            let node = self.pending.pop()?;
            // SAFETY: the node is an object or an array, and no PHP code has run since it was found.
            unsafe {
                if sys::ap_is_object(node) {
                    return Some(ManuallyDrop::new(Value::own_object(node.cast())));
                }
                sys::ap_each_child(node, Some(note), self.as_data());
            }
        }
    }
}
