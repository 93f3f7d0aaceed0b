//! The engine's fiber contexts, without the `Fiber` class: any context may switch straight to any other.

use std::{ffi::c_void, marker::PhantomData};

use super::{Result, Thrown, engine::executor, is_sweeping, sys};

/// A place where execution can go on. It is good for one switch, so it is neither `Copy` nor `Clone`.
pub struct Context(*mut c_void);

/// What runs on a fiber. Both functions return the context that goes on when the fiber is gone.
pub trait Body {
    fn run() -> Context;
    /// A fatal error has jumped out of `run`. It is raised again in the context returned.
    fn died() -> Context;
}

/// Owns a stack. It must outlive every `Context` on it.
pub struct Fiber<B> {
    raw: *mut sys::ap_fiber,
    body: PhantomData<B>,
}

impl<B: Body> Fiber<B> {
    /// The fiber, and the context that starts it.
    pub fn new() -> Result<(Self, Context)> {
        extern "C" fn run<B: Body>(_: *mut sys::ap_fiber) -> *mut c_void {
            B::run().0
        }
        extern "C" fn died<B: Body>(_: *mut sys::ap_fiber) -> *mut c_void {
            B::died().0
        }
        // SAFETY: both callbacks return a suspended context.
        let raw = unsafe { sys::ap_fiber_create(Some(run::<B>), Some(died::<B>)) };
        if raw.is_null() { Err(Thrown) } else { Ok((Self { raw, body: PhantomData }, Context(raw.cast()))) }
    }

    pub fn address(&self) -> usize {
        self.raw as usize
    }

    /// Frees a fiber that has ended or on which no PHP frame is left.
    pub fn free_idle(self) {
        // SAFETY: the fiber is not running and is not used again.
        unsafe { sys::ap_fiber_free(std::mem::ManuallyDrop::new(self).raw, true) }
    }
}

impl<B> Drop for Fiber<B> {
    /// Frames may be left on it, so only the sweep may unmap it.
    fn drop(&mut self) {
        if is_sweeping() {
            // SAFETY: nothing runs after the sweep.
            unsafe { sys::ap_fiber_free(self.raw, false) }
        }
    }
}

impl Context {
    pub fn address(&self) -> usize {
        self.0 as usize
    }

    /// The running context, to be resumed after it has switched away.
    #[inline]
    pub fn current() -> Self {
        // SAFETY: the executor's globals live as long as the thread.
        Self(unsafe { (*executor()).current_fiber_context }.cast())
    }

    /// Suspends the running context until another one resumes it.
    #[inline]
    pub fn resume(self) {
        debug_assert!(self.0 != Self::current().0);
        // SAFETY: a `Context` is new or suspended, and is consumed here.
        super::error_handler::lending(|| unsafe { sys::ap_switch(self.0) })
    }
}

/// Must run during start-up.
pub fn declare() {
    // SAFETY: there is one thread during start-up.
    unsafe { sys::ap_name_bottom_frame() }
}

#[inline]
pub fn can_switch() -> bool {
    // SAFETY: it reads globals.
    unsafe { sys::ap_can_switch() }
}

/// Keeps the generators and `Fiber` objects that are running, in any task, from being destructed.
pub fn disown_suspended_code() {
    // SAFETY: it only sets a flag on live objects.
    unsafe { sys::ap_disown_suspended_code() }
}
