//! Finding the objects that values lead to.

use std::{ffi::c_void, mem::ManuallyDrop};

use foldhash::{HashMap, HashSet};

use super::{Callable, Value, stack::gather, sys};

type Node = *mut sys::zend_refcounted;

/// It holds no reference to what it has found, so no PHP code may run while it is in use.
#[derive(Default)]
pub struct Search {
    seen: HashSet<Node>,
    pending: Vec<Node>,
    /// For each reference or object that is captured, how many closures have it.
    captured: HashMap<usize, (*const sys::zval, u32)>,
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

    /// If the object is a closure, goes on to the closures that it has captured, and notes its references and other objects.
    pub fn add_captured(&mut self, object: &Value) {
        let Some(closure) = Callable::view(object).and(object.object_ptr()) else { return };
        // SAFETY: it is a closure, which keeps the values that it shows.
        for value in gather::<sys::zval>(|visit, data| unsafe { sys::ap_each_captured(closure, visit, data) }) {
            // SAFETY: as above.
            match unsafe { Value::borrow_as_is(value) } {
                closure if Callable::view(closure).is_some() => self.add(closure),
                other => self.captured.entry(other.address()).or_insert((value, 0)).1 += 1,
            }
        }
    }

    /// Goes on to the objects that only those closures have, and returns the references that several of them have, and nothing else.
    pub fn take_private_captures(&mut self) -> Vec<Value> {
        // SAFETY: each is a counted value that a closure still has.
        let is_private = |_: &usize, (value, count): &mut (*const sys::zval, u32)| unsafe {
            *count == (*(**value).value.counted).gc.refcount
        };
        let mut references = Vec::new();
        for (_, (value, count)) in self.captured.extract_if(is_private).collect::<Vec<_>>() {
            // SAFETY: as above.
            match unsafe { Value::borrow_as_is(value) } {
                object if object.is_object() => self.add(object),
                reference => references.extend((count > 1).then(|| reference.clone())),
            }
        }
        references
    }

    pub fn is_done(&self) -> bool {
        self.pending.is_empty()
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
