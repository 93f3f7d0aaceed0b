//! The engine's fiber contexts, without the `Fiber` class: any context may switch straight to any other.

use std::{ffi::c_void, ptr::NonNull};

use super::{Result, Thrown, is_sweeping, sys, sys::executor};

/// A place where execution can go on. It is good for one switch, so it is neither `Copy` nor `Clone`.
pub struct Context(NonNull<c_void>);

/// What runs on a fiber. Both functions return the context that goes on when the fiber is gone.
pub trait FiberBody {
    fn run() -> Context;
    /// A fatal error has jumped out of `run`. It is raised again in the context returned.
    fn died() -> Context;
}

/// Owns a stack. It must outlive every `Context` on it.
pub struct Fiber {
    raw: *mut sys::ap_fiber,
}

impl Fiber {
    /// The fiber, and the context that starts it.
    pub fn new<B: FiberBody>() -> Result<(Self, Context)> {
        extern "C" fn run<B: FiberBody>(_: *mut sys::ap_fiber) -> *mut c_void {
            B::run().0.as_ptr()
        }
        extern "C" fn died<B: FiberBody>(_: *mut sys::ap_fiber) -> *mut c_void {
            B::died().0.as_ptr()
        }
        // SAFETY: both callbacks return a suspended context.
        let raw = unsafe { sys::ap_fiber_create(Some(run::<B>), Some(died::<B>)) };
        NonNull::new(raw.cast()).map(|context| (Self { raw }, Context(context))).ok_or(Thrown)
    }

    pub fn address(&self) -> usize {
        self.raw as usize
    }

    /// # Safety
    /// The fiber must not be running, no PHP frame may be left on it, and no `Context` on it may be resumed.
    pub unsafe fn free_idle(self) {
        // SAFETY: by the contract.
        unsafe { sys::ap_fiber_free(std::mem::ManuallyDrop::new(self).raw, true) }
    }
}

impl Drop for Fiber {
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
        self.0.as_ptr() as usize
    }

    /// The running context, to be resumed after it has switched away.
    #[inline]
    pub fn current() -> Self {
        // SAFETY: the executor's globals live as long as the thread, and name a context throughout a request.
        Self(unsafe { NonNull::new_unchecked((*executor()).current_fiber_context.cast()) })
    }

    /// Suspends the running context until another one resumes it.
    ///
    /// # Safety
    /// The context must be new or suspended, and its stack must not have been freed.
    #[inline]
    pub unsafe fn resume(self) {
        debug_assert!(self.0 != Self::current().0);
        // SAFETY: by the contract.
        super::error_handler::lending(|| unsafe { sys::ap_switch(self.0.as_ptr()) })
    }
}

/// Asserts, in a debug build, that no function of PHP's is called between `set` and `check`. Such a call would put its
/// frame on top of the engine's stack.
pub struct Canary(());

impl Canary {
    const MARK: usize = 0x00C0_FFEE;

    /// Where the next frame has its function. `None` in a release build, and if the stack's page is full.
    #[inline]
    fn place() -> Option<*mut usize> {
        if !cfg!(debug_assertions) {
            return None;
        }
        // SAFETY: the executor's globals live as long as the thread.
        let (top, end) = unsafe { ((*executor()).vm_stack_top, (*executor()).vm_stack_end) };
        let has_room = end.addr() - top.addr() >= size_of::<sys::zend_execute_data>();
        has_room.then(|| top.wrapping_byte_add(std::mem::offset_of!(sys::zend_execute_data, func)).cast())
    }

    #[inline]
    pub fn set() -> Self {
        // SAFETY: the place is in the unused part of the stack's page.
        Self::place().inspect(|place| unsafe { place.write(Self::MARK) });
        Self(())
    }

    #[inline]
    pub fn check(&self) {
        // SAFETY: as in `set`, which has written there.
        let is_intact = Self::place().is_none_or(|place| unsafe { place.read() } == Self::MARK);
        assert!(is_intact, "PHP code ran during a switch");
    }
}

/// Must run during start-up.
pub fn declare() {
    // SAFETY: there is one thread during start-up.
    unsafe { sys::ap_declare_fibers() }
}

/// Must run once every extension has started.
pub fn suit_xdebug() {
    // SAFETY: there is one thread during start-up.
    unsafe { sys::ap_suit_xdebug() }
}

/// Identifies one of the script's `Fiber` objects, or none.
#[derive(Clone, Copy, Default)]
pub struct ScriptFiber(usize);

impl ScriptFiber {
    #[inline]
    pub fn current() -> Self {
        // SAFETY: the executor's globals live as long as the thread.
        Self(unsafe { (*executor()).active_fiber } as usize)
    }

    #[inline]
    pub fn is_some(self) -> bool {
        self.0 != 0
    }

    /// For a `Fiber` of the running task: whether the running code is outside it.
    #[inline]
    pub fn is_suspended(self) -> bool {
        // SAFETY: the address is only compared.
        self.0 != 0 && !unsafe { sys::ap_runs_within(self.0 as _) }
    }
}

#[inline]
pub fn can_switch() -> bool {
    // SAFETY: it reads globals.
    unsafe { sys::ap_can_switch() }
}

/// Whether it can, no fatal error has struck, and the stack has no marks to be set aside. False tells nothing.
#[inline]
pub fn can_switch_plainly() -> bool {
    // SAFETY: it reads globals and the running frames.
    unsafe { sys::ap_can_switch_plainly() }
}

/// How many bytes of the running C stack are free.
pub fn stack_left() -> usize {
    // SAFETY: it reads globals.
    unsafe { sys::ap_stack_left() }
}

/// Keeps the generators and `Fiber` objects that are running, in any task, from being destructed.
pub fn disown_suspended_code() {
    // SAFETY: it only sets a flag on live objects.
    unsafe { sys::ap_disown_suspended_code() }
}

/// No task or `Fiber` can be left while the body runs.
pub fn without_switches(body: impl FnOnce()) {
    // SAFETY: these only count.
    unsafe { sys::zend_fiber_switch_block() };
    body();
    // SAFETY: as above.
    unsafe { sys::zend_fiber_switch_unblock() };
}
