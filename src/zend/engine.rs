//! The engine's global state.

use std::ptr;

use super::{Class, Result, Value, call, sys, sys::executor, table};

/// Identifies the running PHP frame.
#[inline]
pub fn current_frame() -> usize {
    // SAFETY: the executor's globals live as long as the thread.
    unsafe { (*executor()).current_execute_data as usize }
}

/// Whether that is the running frame or one of its callers. The address may be stale.
pub fn is_running_frame(frame: usize) -> bool {
    // SAFETY: the chain of running frames is alive.
    let at = |frame: *const sys::zend_execute_data| unsafe { frame.as_ref() };
    std::iter::successors(at(current_frame() as _), |frame| at(frame.prev_execute_data))
        .any(|one| ptr::from_ref(one).addr() == frame)
}

#[inline]
pub fn error_reporting() -> i32 {
    // SAFETY: as in `current_frame`.
    unsafe { (*executor()).error_reporting }
}

#[inline]
pub fn set_error_reporting(level: i32) {
    // SAFETY: as in `current_frame`.
    unsafe { (*executor()).error_reporting = level }
}

/// What the engine does with a warning.
#[derive(Clone, Copy)]
pub struct ErrorHandling(sys::zend_error_handling_t, *mut sys::zend_class_entry);

impl ErrorHandling {
    pub fn current() -> Self {
        // SAFETY: as in `current_frame`.
        unsafe { Self((*executor()).error_handling, (*executor()).exception_class) }
    }

    /// Turns it into an exception, past any error handler.
    pub fn throwing() -> Self {
        // SAFETY: the class is set at start-up.
        Self(sys::EH_THROW, unsafe { sys::zend_ce_exception })
    }

    pub fn apply(self) {
        // SAFETY: as in `current_frame`.
        unsafe { ((*executor()).error_handling, (*executor()).exception_class) = (self.0, self.1) };
    }
}

/// The cycle collector does not start during `body`, which must not switch tasks. It still learns of possible cycles.
#[inline]
pub fn without_collector(body: impl FnOnce()) {
    // SAFETY: it only sets a flag, and allocates the collector's buffer if it is turned on for the first time.
    let was_enabled = unsafe { sys::gc_enable(false) };
    body();
    // SAFETY: as above.
    unsafe { sys::gc_enable(was_enabled) };
}

/// Runs code of another extension so that its warnings reach nobody. An exception that it leaves is dropped.
pub fn quietly<T>(body: impl FnOnce() -> T) -> T {
    let handling = ErrorHandling::current();
    ErrorHandling::throwing().apply();
    let level = error_reporting();
    set_error_reporting(0);
    let result = body();
    set_error_reporting(level);
    handling.apply();
    super::Exception::take().filter(super::Exception::is_exit).map(super::Exception::throw);
    result
}

pub fn set_exit_status(status: i32) {
    // SAFETY: as in `current_frame`.
    unsafe { (*executor()).exit_status = status }
}

/// Before PHP 8.4, where `exit` is no function, calls back just before each one. Only for start-up.
pub fn on_exit_opcode(callback: extern "C" fn()) {
    // SAFETY: there is one thread during start-up.
    unsafe { sys::ap_on_exit_opcode(Some(callback)) }
}

pub fn exception_handler() -> Option<Value> {
    // SAFETY: the zval is initialised for the whole request.
    let handler = unsafe { Value::borrow(&raw const (*executor()).user_exception_handler) };
    (handler.kind() != sys::IS_UNDEF).then(|| handler.clone())
}

pub fn set_exception_handler(handler: Value) {
    // SAFETY: the zval is initialised for the whole request, and its old value is released.
    drop(unsafe { ptr::replace((&raw mut (*executor()).user_exception_handler).cast::<Value>(), handler) });
}

/// Whether a fatal error has ended the script.
pub fn has_bailed_out() -> bool {
    // SAFETY: it reads a global.
    unsafe { sys::ap_bailed_out() }
}

pub fn exit_status() -> i32 {
    // SAFETY: as in `current_frame`.
    unsafe { (*executor()).exit_status }
}

/// Whether a signal or the time limit wants PHP code to run.
#[inline]
pub fn interrupt_is_pending() -> bool {
    // SAFETY: the flag is one byte, which signal handlers set.
    unsafe { (&raw const (*executor()).vm_interrupt).cast::<u8>().read_volatile() != 0 }
}

/// The flag that `interrupt_is_pending` reads, for a signal handler to set. It lives as long as the thread.
pub fn interrupt_flag() -> *mut u8 {
    // SAFETY: as in `current_frame`.
    unsafe { (&raw mut (*executor()).vm_interrupt).cast() }
}

/// Calls back between two opcodes, after that flag has been set. Only for start-up.
pub fn on_interrupt(callback: extern "C" fn()) {
    // SAFETY: there is one thread during start-up.
    unsafe { sys::ap_on_interrupt(Some(callback)) }
}

pub fn handle_interrupt() -> Result<()> {
    // SAFETY: it does what the VM does between two opcodes.
    unsafe { sys::ap_handle_interrupt() };
    super::exception::check()
}

/// `memory_limit` in bytes, if there is one.
pub fn memory_limit() -> Option<usize> {
    // SAFETY: it reads a global.
    usize::try_from(unsafe { sys::ap_memory_limit() }).ok()
}

/// Runs a clean-up that must not fail because memory is what has run out.
pub fn with_spare_memory(body: impl FnOnce()) {
    // SAFETY: it only stores the limit. One below the memory in use is refused, and the request's end sets it again.
    let set =
        |extra: usize| memory_limit().map(|limit| unsafe { sys::zend_set_memory_limit(limit.saturating_add(extra)) });
    set(4 << 20);
    body();
    set(0);
}

/// Every live instance of a class.
pub fn objects_of(class: &Class) -> Vec<Value> {
    // SAFETY: the store's used slots begin at 1, and one that holds no live object has its lowest bit set.
    unsafe {
        let store = &raw const (*executor()).objects_store;
        let slots = (1..(*store).top as usize).map(|index| *(*store).object_buckets.add(index));
        let views = slots
            .filter(|object| object.addr() & 1 == 0)
            .map(|object| std::mem::ManuallyDrop::new(Value::own_object(object)));
        views.filter(|view| view.is_a(class) && !view.is_freed()).map(|view| Value::clone(&view)).collect()
    }
}

/// Null if there is no such function, or if it is disabled.
pub(super) fn find_function(name: &str) -> *mut sys::zend_function {
    // SAFETY: the function table is alive from start-up on.
    unsafe { table::find(sys::ap_functions(), name) }
}

/// `None` if there is no such function.
pub fn call_function(name: &str, args: &[Value]) -> Option<Result<Value>> {
    let function = find_function(name);
    // SAFETY: the function is alive and has no class.
    (!function.is_null()).then(|| unsafe { call::call_known(function, ptr::null_mut(), ptr::null_mut(), args) })
}

pub fn find_module(name: &str) -> Option<&'static sys::zend_module_entry> {
    // SAFETY: the registry points to module entries, which live until the engine shuts down.
    unsafe { table::find::<sys::zend_module_entry>(&raw const sys::module_registry, name).as_ref() }
}

/// Whether that module is loaded and declares that it needs the other.
pub fn depends_on(module: &str, other: &std::ffi::CStr) -> bool {
    let first =
        find_module(module).map(|module| module.deps.cast::<sys::zend_module_dep>()).filter(|first| !first.is_null());
    // SAFETY: the list ends with an entry that has no name.
    unsafe {
        let names = std::iter::successors(first, |entry| Some(entry.add(1))).map(|entry| (*entry).name);
        names.take_while(|name| !name.is_null()).any(|name| std::ffi::CStr::from_ptr(name) == other)
    }
}

/// Clears what the task's calls have left for its later ones, such as the last error.
#[inline]
pub fn end_task() {
    // SAFETY: it only clears globals.
    unsafe { sys::ap_end_task() }
}
