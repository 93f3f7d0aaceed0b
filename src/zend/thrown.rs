//! How a failure is reported: the exception stays in the engine, and Rust passes on only that there is one.

use super::sys::executor;

/// An exception is pending in the engine.
#[derive(Debug)]
pub struct Thrown;

pub type Result<T> = std::result::Result<T, Thrown>;

#[inline]
pub fn check() -> Result<()> {
    // SAFETY: the executor's globals live as long as the thread.
    if unsafe { (*executor()).exception }.is_null() { Ok(()) } else { Err(Thrown) }
}
