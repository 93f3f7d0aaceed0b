//! A stock driver's last error.

use std::ffi::{CStr, c_char, c_int, c_uint};

use crate::zend::sys;

/// The struct in which each of the three drivers keeps its last error.
#[repr(C)]
pub struct ErrorInfo {
    file: *const c_char,
    pub line: c_int,
    pub number: c_uint,
    pub message: *mut c_char,
}

impl ErrorInfo {
    /// Forgets the error of a blank handle. Returns the line of the driver's source that has raised it, and its number.
    ///
    /// # Safety
    /// The message must be null or from PHP's allocator.
    pub unsafe fn take(&mut self) -> Option<(c_int, c_uint)> {
        let message = std::ptr::NonNull::new(std::mem::take(&mut self.message))?;
        // SAFETY: by the contract.
        unsafe { sys::ap_free(message.as_ptr().cast()) };
        Some((self.line, self.number))
    }

    /// # Safety
    /// It must be that of a persistent handle, whose message is null or from `malloc`.
    pub unsafe fn clear(&mut self) {
        self.number = 0;
        // SAFETY: by the contract.
        unsafe { libc::free(std::mem::take(&mut self.message).cast()) };
    }

    /// # Safety
    /// The former message must be null, or come from `malloc` if the handle is persistent and from PHP's allocator if not.
    pub unsafe fn set(&mut self, number: c_uint, message: &CStr, is_persistent: bool) {
        let former = std::mem::take(&mut self.message);
        self.number = number;
        // SAFETY: by the contract.
        unsafe {
            if is_persistent {
                libc::free(former.cast());
                self.message = libc::strdup(message.as_ptr());
            } else {
                if !former.is_null() {
                    sys::ap_free(former.cast());
                }
                self.message = sys::ap_strdup(message.as_ptr());
            }
        }
    }
}
