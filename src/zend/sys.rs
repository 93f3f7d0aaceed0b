//! Raw bindings: those of ext-php-rs, and the ones that `build.rs` adds.

#![allow(warnings, clippy::all, clippy::undocumented_unsafe_blocks, unsafe_op_in_unsafe_fn)]

pub use ext_php_rs::ffi::*;

include!(concat!(env!("OUT_DIR"), "/sys.rs"));

#[inline]
pub fn executor() -> *mut zend_executor_globals {
    #[cfg(not(php_zts))]
    return &raw mut executor_globals;
    #[cfg(php_zts)]
    // SAFETY: it only computes an address.
    return unsafe { ap_executor() };
}
