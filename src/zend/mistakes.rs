//! Likely mistakes of the script, for PHP's error log.

use std::{cell::RefCell, ffi::CString};

use foldhash::HashSet;

use super::{Site, exception, ini, shared::request_local, sys};

#[derive(Default)]
struct Reported(RefCell<HashSet<String>>);
request_local!(Reported);

/// Once for each line and request. It calls no error handler, so it is safe wherever tasks are.
#[cold]
pub fn log(site: &Site, mistake: &str) {
    let entry = format!("{site}: {mistake}");
    if ini::logs_mistakes() && Reported::with(|reported| reported.0.borrow_mut().insert(entry.clone())) {
        write(&entry);
    }
}

/// Raises a warning about something that the running code has not caused. So what an error handler throws at that must not
/// reach that code, and the warning goes to the log instead.
pub fn warn_aside(message: &str) {
    exception::set_aside(|| {
        exception::warn(message);
        if let Err(thrown) = exception::check() {
            exception::ignore::<()>(Err(thrown));
            write(message);
        }
    });
}

/// Whatever the settings say.
pub fn write(entry: &str) {
    const LOG_NOTICE: i32 = 5;
    let entry = CString::new(format!("async_pool: {entry}")).unwrap_or_default();
    // SAFETY: it takes a C string.
    unsafe { sys::php_log_err_with_severity(entry.as_ptr(), LOG_NOTICE) };
}
