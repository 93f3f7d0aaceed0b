//! The settings in php.ini.

use std::{
    cell::Cell,
    ffi::{CStr, c_int, c_void},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use super::{Value, symbol::copy, sys};
use crate::pool::{Nanos, SECOND};

thread_local! {
    static YIELD: Cell<bool> = const { Cell::new(true) };
    static LOG_MISTAKES: Cell<bool> = const { Cell::new(true) };
    static MAX_TASKS: Cell<usize> = const { Cell::new(5_000_000) };
    static MAX_KEPT: Cell<usize> = const { Cell::new(32) };
    static KEEP_PDO: Cell<bool> = const { Cell::new(false) };
    static MAX_FIBERS: Cell<usize> = const { Cell::new(0) };
    static STALL_WARNING: Cell<Nanos> = const { Cell::new(0) };
    static BLOCKING_TIMEOUT: Cell<Nanos> = const { Cell::new(30 * SECOND) };
}

/// Whether any thread has ever turned it on. This spares the scheduler a thread-local read.
static HAS_STALL_WARNING: AtomicBool = AtomicBool::new(false);

const NAMES: [(&CStr, &CStr); 8] = [
    (c"async_pool.yield", c"1"),
    (c"async_pool.max_fibers", c"0"),
    (c"async_pool.blocking_timeout", c"30"),
    (c"async_pool.log_mistakes", c"1"),
    (c"async_pool.max_tasks", c"5000000"),
    (c"async_pool.max_kept", c"32"),
    (c"async_pool.keep_pdo", c"0"),
    (c"async_pool.stall_warning", c"0"),
];

pub fn yields() -> bool {
    YIELD.get()
}

/// With `log_errors` off and no `error_log`, PHP has no log, and would write to the terminal.
pub fn logs_mistakes() -> bool {
    let is_set = |name: &CStr| {
        // SAFETY: the engine returns null or a C string.
        let value = unsafe { copy(sys::zend_ini_string(name.as_ptr(), name.count_bytes(), 0)) }.unwrap_or_default();
        !["", "0", "off", "no", "false"].iter().any(|off| value.to_bytes().eq_ignore_ascii_case(off.as_bytes()))
    };
    LOG_MISTAKES.get() && (is_set(c"log_errors") || is_set(c"error_log"))
}

#[inline]
pub fn max_tasks() -> usize {
    MAX_TASKS.get()
}

pub fn max_kept() -> usize {
    MAX_KEPT.get()
}

/// The command line has no next request.
pub fn keeps_pdo() -> bool {
    // SAFETY: it only reads the name of the SAPI.
    KEEP_PDO.get() && !unsafe { sys::ap_is_command_line() }
}

pub fn max_fibers() -> usize {
    MAX_FIBERS.get()
}

pub fn blocking_timeout() -> Nanos {
    BLOCKING_TIMEOUT.get()
}

/// Zero if it is off.
#[inline]
pub fn stall_warning() -> Nanos {
    // Inline, the compiler would look the thread-local up first.
    #[cold]
    #[inline(never)]
    fn of_this_thread() -> Nanos {
        STALL_WARNING.get()
    }
    if HAS_STALL_WARNING.load(Relaxed) { of_this_thread() } else { 0 }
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
    let seconds = || text.trim().parse::<f64>().ok().filter(|seconds| *seconds >= 0.0);
    let duration = || seconds().map(|seconds| (seconds * SECOND as f64) as Nanos);
    let accepted = match index as usize {
        0 => {
            YIELD.set(flag);
            Some(())
        }
        3 => {
            LOG_MISTAKES.set(flag);
            Some(())
        }
        6 => {
            KEEP_PDO.set(flag);
            Some(())
        }
        4 => text.trim().parse().ok().filter(|count| *count > 0).map(|count| MAX_TASKS.set(count)),
        5 => text.trim().parse().ok().map(|count| MAX_KEPT.set(count)),
        1 => text.trim().parse().ok().map(|count| MAX_FIBERS.set(count)),
        2 => duration().map(|limit| BLOCKING_TIMEOUT.set(limit)),
        // php.ini turns "off" into an empty string.
        _ => duration().or(text.is_empty().then_some(0)).map(|limit| {
            HAS_STALL_WARNING.fetch_or(limit != 0, Relaxed);
            STALL_WARNING.set(limit);
        }),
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
