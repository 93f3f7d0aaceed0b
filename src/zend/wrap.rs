//! Putting a wrapper around other extensions' functions.
//!
//! The engine reserves a pointer for us in every internal function, and copies it with the function. It leads to the
//! original handler and to the wrapper, so a call finds both without a look-up.

use std::{
    cell::Cell,
    ptr,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use super::{Args, Class, Result, Value, call, engine, exception, sys, table};

static SLOT: AtomicUsize = AtomicUsize::new(usize::MAX);

type RawHandler = unsafe extern "C" fn(*mut sys::zend_execute_data, *mut sys::zval);

/// Runs in place of a function. It reports failure by leaving an exception pending.
pub trait Wrapper: Sync {
    /// Whether the call can go straight to the original.
    fn is_idle(&self) -> bool {
        false
    }

    /// Makes the call if that takes next to nothing of ours. Its arguments have not been converted. False leaves it to `around`.
    fn try_directly(&self, call: &WrappedCall) -> bool {
        let is_idle = self.is_idle();
        if is_idle {
            call.proceed();
        }
        is_idle
    }

    fn around(&self, call: &WrappedCall) -> Result<()>;

    fn run(&self, call: &WrappedCall) -> Result<()> {
        if self.try_directly(call) { Ok(()) } else { self.around(call) }
    }
}

impl<F: Fn(&WrappedCall) -> Result<()> + Sync> Wrapper for F {
    fn around(&self, call: &WrappedCall) -> Result<()> {
        self(call)
    }
}

struct WrapEntry {
    original: RawHandler,
    wrapper: &'static dyn Wrapper,
}

/// A call that has reached its wrapper. Its arguments are converted as PHP converts them, and are otherwise unchecked.
pub struct WrappedCall<'a> {
    pub args: Args<'a>,
    result: *mut sys::zval,
    original: RawHandler,
}

impl WrappedCall<'_> {
    #[inline]
    pub fn proceed(&self) {
        // SAFETY: these are the arguments that the engine passed for the original.
        unsafe { (self.original)(self.args.frame(), self.result) }
    }

    /// Calls the original as a method of another object.
    ///
    /// # Safety
    /// The original must accept that object.
    pub unsafe fn proceed_on(&self, object: &Value) {
        // SAFETY: the frame's own object is back in place before the engine releases it.
        unsafe {
            let this = &raw mut (*self.args.frame()).This.value.obj;
            let own = ptr::replace(this, object.address() as *mut _);
            self.proceed();
            *this = own;
        }
    }

    /// Calls the original with other arguments. A stack trace shows those of the script.
    ///
    /// # Safety
    /// The original must read its arguments from the frame that it is given, and change none.
    pub unsafe fn proceed_with(&self, args: &[Value]) {
        const HEADER: usize = size_of::<sys::zend_execute_data>().div_ceil(size_of::<sys::zval>());
        let mut slots = Vec::<sys::zval>::with_capacity(HEADER + args.len());
        // SAFETY: a frame is its header and then its arguments. The copy owns none of them, and the engine never learns of it.
        unsafe {
            let frame = slots.as_mut_ptr().cast::<sys::zend_execute_data>();
            frame.copy_from(self.args.frame(), 1);
            slots.as_mut_ptr().add(HEADER).copy_from(args.as_ptr().cast(), args.len());
            (*frame).This.u2.num_args = args.len() as u32;
            (self.original)(frame, self.result);
        }
    }

    /// This call, to be made again later on other objects of the same kind.
    pub fn record(&self) -> Recording {
        // SAFETY: an internal function is plain data. Its parameters are static.
        let mut function = unsafe { ptr::read(self.args.function()) };
        function.handler = Some(self.original);
        function.fn_flags &= !sys::ZEND_ACC_DEPRECATED;
        // These belong to the object that a driver's method was made for.
        (function.attributes, function.run_time_cache__ptr) = (ptr::null_mut(), ptr::null_mut());
        // SAFETY: the running function keeps its name alive.
        let _name = unsafe { Value::share_string(function.function_name) };
        Recording { function: Cell::new(function), _name, args: self.args.rest(0) }
    }

    /// This call, to be made later on its own object.
    pub fn postponed(&self) -> impl FnOnce() -> Result<Value> + use<> {
        let (recording, this) = (self.record(), Value::clone(&self.args.this()));
        // SAFETY: the object is the call's own, or none for a function.
        move || unsafe { recording.replay(&this) }
    }

    #[inline]
    pub fn result(&self) -> Value {
        // SAFETY: the engine initialises the result.
        unsafe { Value::borrow(self.result) }.clone()
    }

    pub fn set_result(&self, value: impl Into<Value>) {
        // SAFETY: the result is initialised, and its old value is released.
        unsafe {
            let old = ptr::read(self.result.cast::<Value>());
            value.into().write_to(self.result);
            drop(old);
        }
    }
}

pub struct Recording {
    function: Cell<sys::zend_internal_function>,
    _name: Value,
    pub args: Value,
}

impl Recording {
    /// # Safety
    /// The method must accept that object.
    pub unsafe fn replay(&self, object: &Value) -> Result<Value> {
        let args: Vec<Value> = self.args.entries().map(|(_, arg)| arg).collect();
        // SAFETY: by the contract.
        unsafe {
            call::call_known(
                self.function.as_ptr().cast(),
                object.object_ptr().unwrap_or_default(),
                object.class_ptr().unwrap_or_default(),
                &args,
            )
        }
    }
}

unsafe extern "C" fn dispatch(frame: *mut sys::zend_execute_data, result: *mut sys::zval) {
    // SAFETY: this handler is set only together with a link, and the engine passes the running frame.
    unsafe {
        let args = Args::new(frame);
        let entry = &*args.function().reserved.get_unchecked(SLOT.load(Relaxed)).cast::<WrapEntry>();
        let call = WrappedCall { args, result, original: entry.original };
        if entry.wrapper.try_directly(&call) {
            return;
        }
        let was_pending = exception::check().is_err();
        sys::ap_convert_arguments(frame);
        if exception::check().is_err() && !was_pending {
            return;
        }
        let outcome = entry.wrapper.around(&call);
        debug_assert!(outcome.is_ok() || exception::check().is_err());
    }
}

/// Claims our pointer. False if other extensions have taken them all.
pub fn start() -> bool {
    // SAFETY: this is module start-up.
    let slot = usize::try_from(unsafe { sys::zend_get_resource_handle(c"async_pool".as_ptr()) });
    slot.map(|slot| SLOT.store(slot, Relaxed)).is_ok()
}

/// Wraps a function unless it is wrapped already.
///
/// # Safety
/// The function must be null or alive, and no other thread may be using it.
pub unsafe fn attach(function: *mut sys::zend_function, wrapper: &'static dyn Wrapper) {
    // SAFETY: by the contract.
    unsafe { attach_with(function, wrapper, |entry| Box::leak(Box::new(entry))) }
}

/// As `attach`, for functions that are made again and again. They share their links, so that memory stays flat.
///
/// # Safety
/// As for `attach`.
pub unsafe fn attach_recurring(function: *mut sys::zend_function, wrapper: &'static dyn Wrapper) {
    static LINKS: std::sync::Mutex<Vec<&'static WrapEntry>> = std::sync::Mutex::new(Vec::new());
    let intern = |entry: WrapEntry| {
        let mut links = LINKS.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        let same = |known: &&WrapEntry| {
            ptr::fn_addr_eq(known.original, entry.original) && ptr::addr_eq(known.wrapper, entry.wrapper)
        };
        links.iter().copied().find(same).unwrap_or_else(|| {
            links.push(Box::leak(Box::new(entry)));
            links[links.len() - 1]
        })
    };
    // SAFETY: by the contract.
    unsafe { attach_with(function, wrapper, intern) }
}

unsafe fn attach_with(
    function: *mut sys::zend_function,
    wrapper: &'static dyn Wrapper,
    keep: impl FnOnce(WrapEntry) -> &'static WrapEntry,
) {
    // SAFETY: the caller vouches for the pointer, and every kind of function starts with its type.
    let Some(function) = (unsafe { function.cast::<sys::zend_internal_function>().as_mut() }) else { return };
    let slot = SLOT.load(Relaxed);
    if u32::from(function.type_) == sys::ZEND_INTERNAL_FUNCTION
        && function.reserved[slot].is_null()
        && let Some(original) = function.handler
    {
        function.reserved[slot] = ptr::from_ref(keep(WrapEntry { original, wrapper })).cast_mut().cast();
        function.handler = Some(dispatch);
    }
}

/// Wraps a function if it exists. Only for start-up, after every module has started.
pub fn function(name: &str, wrapper: &'static dyn Wrapper) {
    // SAFETY: there is one thread during start-up.
    unsafe { attach(engine::find_function(name), wrapper) }
}

/// Wraps a method of a class that has no internal subclass, if both exist. Only for start-up, too.
pub fn method(class: &Class, name: &str, wrapper: &'static dyn Wrapper) {
    // SAFETY: the class is null or alive, and there is one thread during start-up.
    unsafe {
        class.ptr().as_ref().inspect(|class| attach(table::find(&raw const class.function_table, name), wrapper))
    };
}

/// Wraps the methods of a class and its internal subclasses that `choose` gives a wrapper. Only for start-up, too.
pub fn methods(class: &Class, choose: impl Fn(*mut sys::zend_class_entry, &[u8]) -> Option<&'static dyn Wrapper>) {
    for class in class.family() {
        // SAFETY: there is one thread during start-up, and the table itself does not change.
        unsafe {
            for method in table::named_pointers::<sys::zend_function>(&raw const (*class).function_table) {
                if let Some(wrapper) = choose(class, Value::string_bytes((*method).common.function_name)) {
                    attach(method, wrapper);
                }
            }
        }
    }
}
