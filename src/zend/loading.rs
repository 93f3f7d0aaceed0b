//! Hearing that the engine is about to load a class, or to include a file once.

use once_cell::sync::OnceCell;

use super::{Value, exception, sys};

type Autoload = unsafe extern "C" fn(*mut sys::zend_string, *mut sys::zend_string) -> *mut sys::zend_class_entry;
type Resolve = unsafe extern "C" fn(*mut sys::zend_string) -> *mut sys::zend_string;

/// Each may wait or throw.
pub struct Listeners {
    /// Gets the name in lower case. False means that the class must count as missing.
    pub before_class: fn(&[u8]) -> bool,
    pub before_file: fn(&[u8]),
}

static HOOKS: OnceCell<(Listeners, Autoload, Resolve)> = OnceCell::new();

unsafe extern "C" fn autoload(name: *mut sys::zend_string, key: *mut sys::zend_string) -> *mut sys::zend_class_entry {
    let (listeners, stock, _) = HOOKS.wait();
    // SAFETY: the engine passes two strings, and keeps them during the call.
    unsafe {
        sys::ap_claim_autoload(key);
        let may_load = (listeners.before_class)(Value::string_bytes(key));
        let loaded = sys::ap_linked_class(key);
        if exception::check().is_err() {
            return std::ptr::null_mut();
        }
        if may_load && loaded.is_null() { stock(name, key) } else { loaded }
    }
}

unsafe extern "C" fn resolve(name: *mut sys::zend_string) -> *mut sys::zend_string {
    let (listeners, _, stock) = HOOKS.wait();
    // SAFETY: the engine passes a string, and the result is null or a string of the caller's.
    unsafe {
        let path = stock(name);
        if sys::ap_is_including_once() && exception::check().is_ok() {
            // The URL of a stream wrapper has no path, and stands for itself.
            (listeners.before_file)(Value::string_bytes(if path.is_null() { name } else { path }));
        }
        path
    }
}

/// For the start of each request. OPcache puts its hook in place after every extension has started, and ours must come first.
pub fn listen(listeners: Listeners) {
    // SAFETY: our functions have the signatures of those that they replace. No thread gets to run a script before this is done.
    HOOKS.get_or_init(|| unsafe {
        let (stock_autoload, stock_resolve) =
            (sys::zend_autoload.expect("SPL's"), sys::zend_resolve_path.expect("the SAPI's"));
        sys::zend_autoload = Some(autoload);
        sys::zend_resolve_path = Some(resolve);
        (listeners, stock_autoload, stock_resolve)
    });
}
