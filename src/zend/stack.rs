//! What the running code is in the middle of, where the engine's marks for that would mislead another task.

use std::{ffi::c_void, mem::ManuallyDrop};

use super::{Shared, Slot, Value, sys};

/// Whether it is inside a magic property method, an autoloader, a file that is included once or a traversal.
#[inline]
pub fn is_marked() -> bool {
    // SAFETY: it reads the running frames.
    unsafe { sys::ap_is_marked() }
}

pub(super) fn collect<T>(each: unsafe extern "C" fn(sys::ap_visitor, *mut c_void)) -> Vec<*mut T> {
    // SAFETY: each of these functions only calls the visitor with the data.
    gather(|visit, data| unsafe { each(visit, data) })
}

/// What `each` passes to the visitor, together with the data.
pub(super) fn gather<T>(each: impl FnOnce(sys::ap_visitor, *mut c_void)) -> Vec<*mut T> {
    unsafe extern "C" fn push(list: *mut c_void, item: *mut c_void) {
        // SAFETY: the data is the list below.
        unsafe { (*list.cast::<Vec<*mut c_void>>()).push(item) }
    }
    let mut list = Vec::<*mut c_void>::new();
    each(Some(push), (&raw mut list).cast());
    list.into_iter().map(<*mut c_void>::cast).collect()
}

pub struct Survey {
    /// As `is_marked`.
    pub is_marked: bool,
    /// The engine has made one of the running calls in the middle of an operation.
    pub is_in_callback: bool,
}

/// Shows the objects whose methods are running. With `trusts_notes`, it passes over the calls that an earlier survey has seen, so its
/// cost does not grow with the depth of the stack.
pub fn survey<F: FnMut(&Value)>(trusts_notes: bool, mut show: F) -> Survey {
    unsafe extern "C" fn visit<F: FnMut(&Value)>(show: *mut c_void, object: *mut c_void) {
        // SAFETY: the data is the closure below, and a running frame keeps its object alive.
        unsafe { (*show.cast::<F>())(&ManuallyDrop::new(Value::own_object(object.cast()))) }
    }
    let mut is_in_callback = false;
    // SAFETY: it reads the running frames, and only passes the data to the visitor.
    let is_marked = unsafe {
        sys::ap_survey_stack(trusts_notes, &raw mut is_in_callback, Some(visit::<F>), (&raw mut show).cast())
    };
    Survey { is_marked, is_in_callback }
}

fn names(each: unsafe extern "C" fn(sys::ap_visitor, *mut c_void)) -> Vec<Value> {
    // SAFETY: the callers' functions visit live strings.
    collect::<sys::zend_string>(each).into_iter().map(|name| unsafe { Value::share_string(name) }).collect()
}

pub fn files_included_once() -> Vec<Value> {
    names(sys::ap_each_file_included_once)
}

/// Their names are in lower case.
pub fn classes_being_loaded() -> Vec<Value> {
    [names(sys::ap_each_autoload), names(sys::ap_each_declaration)].concat()
}

/// The marks of a parked stack, which are out of the engine's sight.
struct Marks {
    guards: Vec<(*mut u32, u32)>,
    autoloads: Vec<Value>,
    /// The names of the classes that are declared but not linked, and those under which they are hidden.
    declarations: Vec<(Value, Value)>,
}

impl Marks {
    fn take() -> Self {
        const MAGIC_METHODS: u32 = 0b1111;
        // SAFETY: the guards are those of objects that running frames keep alive.
        let clear = |guard: *mut u32| unsafe { (guard, guard.replace(*guard & !MAGIC_METHODS) & MAGIC_METHODS) };
        let hide = |name: Value| {
            // SAFETY: the name is a string, and the result is null or a string of ours.
            let alias = unsafe { Value::own_string(sys::ap_hide_class(name.address() as _).as_ref()?) };
            Some((name, alias))
        };
        let autoloads = names(sys::ap_each_autoload);
        // SAFETY: the names are strings.
        unsafe {
            autoloads.iter().for_each(|name| sys::ap_mark_autoload(name.address() as _, false));
            if !autoloads.is_empty() {
                sys::ap_unmark_constants();
            }
        }
        Self {
            guards: collect(sys::ap_each_guard).into_iter().map(clear).collect(),
            declarations: names(sys::ap_each_declaration).into_iter().filter_map(hide).collect(),
            autoloads,
        }
    }

    /// # Safety
    /// The stack that they were taken from must not have moved on since.
    unsafe fn put_back(self) {
        for (guard, bits) in self.guards {
            // SAFETY: by the contract, its frames still keep the objects alive.
            unsafe { *guard |= bits };
        }
        // SAFETY: all are strings.
        unsafe {
            self.autoloads.iter().for_each(|name| sys::ap_mark_autoload(name.address() as _, true));
            self.declarations
                .iter()
                .for_each(|(name, alias)| sys::ap_show_class(name.address() as _, alias.address() as _));
        }
    }
}

/// Runs a switch to other tasks with the marks set aside.
pub fn unmarked(switch: impl FnOnce()) {
    // The task may never go on, and then the request's end frees them.
    let marks = Shared::new(Slot::from(Some(Marks::take())));
    switch();
    if let Some(marks) = marks.take() {
        // SAFETY: the frames that they were taken from are below this call.
        unsafe { marks.put_back() };
    }
}
