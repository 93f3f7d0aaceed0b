//! The settings in php.ini.

use std::{
    cell::Cell,
    ffi::{CStr, c_int, c_void},
};

use super::{Value, sys};
use crate::pool::{Nanos, SECOND};

thread_local! {
    static YIELD: Cell<bool> = const { Cell::new(true) };
    static MAX_FIBERS: Cell<usize> = const { Cell::new(0) };
    static BLOCKING_TIMEOUT: Cell<Nanos> = const { Cell::new(30 * SECOND) };
}

const NAMES: [(&CStr, &CStr); 3] =
    [(c"async_pool.yield", c"1"), (c"async_pool.max_fibers", c"0"), (c"async_pool.blocking_timeout", c"30")];

pub fn yields() -> bool {
    YIELD.get()
}

pub fn max_fibers() -> usize {
    MAX_FIBERS.get()
}

pub fn blocking_timeout() -> Nanos {
    BLOCKING_TIMEOUT.get()
}

/// Refuses a value that is not a number of the right kind, so the setting stays as it was.
unsafe extern "C" fn changed(
    _: *mut sys::zend_ini_entry,
    new: *mut sys::zend_string,
    index: *mut c_void,
    _: *mut c_void,
    _: *mut c_void,
    _: c_int,
) -> c_int {
    if new.is_null() {
        return -1;
    }
    // SAFETY: the engine passes a live string.
    let (text, flag) = unsafe { (String::from_utf8_lossy(Value::string_bytes(new)), sys::zend_ini_parse_bool(new)) };
    let accepted = match index as usize {
        0 => {
            YIELD.set(flag);
            Some(())
        }
        1 => text.trim().parse().ok().map(|count| MAX_FIBERS.set(count)),
        _ => text
            .trim()
            .parse::<f64>()
            .ok()
            .filter(|seconds| *seconds >= 0.0)
            .map(|seconds| BLOCKING_TIMEOUT.set((seconds * SECOND as f64) as Nanos)),
    };
    if accepted.is_some() { 0 } else { -1 }
}

pub fn register(module: c_int) {
    // SAFETY: a zeroed definition ends the list.
    let mut definitions: [sys::zend_ini_entry_def; NAMES.len() + 1] = unsafe { std::mem::zeroed() };
    for (index, (definition, (name, default))) in definitions.iter_mut().zip(NAMES).enumerate() {
        definition.name = name.as_ptr();
        definition.name_length = name.count_bytes() as _;
        definition.value = default.as_ptr();
        definition.value_length = default.count_bytes() as _;
        definition.modifiable = sys::PHP_INI_ALL as _;
        definition.on_modify = Some(changed);
        definition.mh_arg1 = index as *mut c_void;
    }
    // SAFETY: this is module start-up, and the definitions are never freed.
    unsafe { sys::zend_register_ini_entries(Box::leak(Box::new(definitions)).as_ptr(), module) };
}

/// A setting of php.ini that no extension has registered.
pub fn configured(name: &CStr) -> Option<Value> {
    let mut text = std::ptr::null_mut();
    // SAFETY: on success the engine points at a C string that it owns.
    unsafe {
        (sys::cfg_get_string(name.as_ptr(), &raw mut text) as i64 == 0)
            .then(|| Value::bytes(CStr::from_ptr(text).to_bytes()))
    }
}
