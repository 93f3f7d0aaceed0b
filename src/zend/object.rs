//! PHP objects that stand for a Rust value.

use std::{
    cell::{Cell, UnsafeCell},
    ffi::c_int,
    marker::PhantomData,
    mem::{MaybeUninit, offset_of},
    ptr,
};

use ext_php_rs::flags::ClassFlags;

use super::{Args, Array, Class, Declaration, Exception, Result, Shared, Slot, Thrown, Value, exception, sys};

pub trait Native: Sized + 'static {
    /// Whether `destruct` is needed. It costs time for every object.
    const DESTRUCTS: bool = false;

    fn class() -> &'static NativeClass<Self>;

    /// Like `__destruct`: the object is still whole, and PHP code may run. An exception that is on its way has been set aside.
    fn destruct(_this: &Shared<Self>, _unwinding: Option<Exception>) {}

    /// The way back to the object, if it keeps one.
    fn weak_object(&self) -> Option<&WeakObject> {
        None
    }

    /// The object is gone. Every value that `trace` reports must be dropped now.
    fn free(_this: Shared<Self>) {}

    /// Reports the values that belong to the object, so that PHP can collect cycles through them.
    fn trace(&self, _tracer: &Tracer) {}

    /// What `var_dump()` shows.
    fn show(&self) -> Array {
        Array::new()
    }
}

#[repr(C)]
struct Object<T> {
    value: Slot<Shared<T>>,
    std: sys::zend_object,
}

/// A final class whose objects cannot be cloned or serialized. Without a constructor, `new` is refused.
pub struct NativeClass<T> {
    class: Class,
    handlers: UnsafeCell<MaybeUninit<sys::zend_object_handlers>>,
    value: PhantomData<fn() -> T>,
}

// SAFETY: the handlers are written during start-up, when there is one thread, and only read afterwards.
unsafe impl<T> Sync for NativeClass<T> {}

impl<T> std::ops::Deref for NativeClass<T> {
    type Target = Class;

    fn deref(&self) -> &Class {
        &self.class
    }
}

impl<T: Native> NativeClass<T> {
    pub const fn named(name: &'static str) -> Self {
        Self { class: Class::named(name), handlers: UnsafeCell::new(MaybeUninit::uninit()), value: PhantomData }
    }

    pub fn register(&'static self, members: impl FnOnce(Declaration) -> Declaration) {
        let flags = ClassFlags::Final | ClassFlags::NoDynamicProperties | ClassFlags::NotSerializable;
        members(self.class.declare().flags(flags)).register();
        // SAFETY: this is start-up, and the class has just been registered.
        unsafe {
            let handlers = (*self.handlers.get()).write(ptr::read(&raw const sys::std_object_handlers));
            handlers.offset = offset_of!(Object<T>, std) as _;
            handlers.clone_obj = None;
            handlers.free_obj = Some(free::<T>);
            handlers.get_gc = Some(trace::<T>);
            handlers.get_debug_info = Some(show::<T>);
            handlers.compare = Some(sys::zend_objects_not_comparable);
            if T::DESTRUCTS {
                handlers.dtor_obj = Some(destruct::<T>);
            }
            if (*self.ptr()).constructor.is_null() {
                handlers.get_constructor = Some(refuse_new::<T>);
            }
            (*self.ptr()).__bindgen_anon_2.create_object = Some(create::<T>);
        }
    }

    #[inline(always)]
    pub fn wrap(&self, value: Shared<T>) -> Value {
        // SAFETY: `create` returns a new `Object<T>`.
        unsafe {
            let object = create::<T>(self.ptr());
            fill(object, value);
            Value::own_object(object)
        }
    }

    /// `None` for a value of another type, and for an object whose constructor has not succeeded.
    #[inline]
    pub fn unwrap(&self, value: &Value) -> Option<Shared<T>> {
        let object = value.object_ptr()?;
        // SAFETY: the object is alive, and only an `Object<T>` has these handlers.
        unsafe { ptr::addr_eq((*object).handlers, self.handlers.get()).then(|| slot::<T>(object).get())? }
    }

    #[inline(always)]
    pub fn this(&self, args: Args) -> Result<Shared<T>> {
        self.unwrap(&args.this()).ok_or_else(|| self.not_constructed())
    }

    /// As `this`, without counting a reference.
    #[inline(always)]
    pub fn with_this<R>(&self, args: Args, body: impl FnOnce(&T) -> Result<R>) -> Result<R> {
        // SAFETY: as in `unwrap`.
        let is_ours =
            |object: &*mut sys::zend_object| unsafe { ptr::addr_eq((**object).handlers, self.handlers.get()) };
        // SAFETY: the running method keeps its object from being freed, and only freeing empties the slot.
        let value_of = |object| unsafe { slot::<T>(object).read(ptr::from_ref)?.as_ref() };
        match args.this().object_ptr().filter(is_ours).and_then(value_of) {
            Some(value) => body(value),
            None => Err(self.not_constructed()),
        }
    }

    #[cold]
    #[inline(never)]
    fn not_constructed(&self) -> Thrown {
        exception::ERROR.throw(format!("The {} object has not been constructed", self.name))
    }

    /// Gives the object of a constructor call its value.
    pub fn construct(&self, args: Args, make: impl FnOnce() -> Shared<T>) -> Result<()> {
        let this = args.this();
        if this.class_ptr() != Some(self.ptr()) || self.unwrap(&this).is_some() {
            return Err(exception::ERROR.throw("Cannot call constructor twice"));
        }
        // SAFETY: as in `unwrap`.
        unsafe { fill(this.address() as *mut _, make()) };
        Ok(())
    }
}

#[inline]
unsafe fn slot<'a, T>(object: *mut sys::zend_object) -> &'a Slot<Shared<T>> {
    // SAFETY: the caller passes the `std` member of a live `Object<T>`.
    unsafe { &(*object.byte_sub(offset_of!(Object<T>, std)).cast::<Object<T>>()).value }
}

#[inline(always)]
unsafe fn fill<T: Native>(object: *mut sys::zend_object, value: Shared<T>) {
    // SAFETY: the caller passes a live `Object<T>`, and `free` clears the way back to it.
    unsafe {
        if let Some(weak) = value.weak_object() {
            weak.set(object);
        }
        slot::<T>(object).set(value);
    }
}

#[inline(always)]
unsafe extern "C" fn create<T: Native>(class: *mut sys::zend_class_entry) -> *mut sys::zend_object {
    // SAFETY: the engine allocates room for the whole object, and the class has no properties to initialise.
    unsafe {
        const { assert!(size_of::<Object<T>>() == size_of::<usize>() + size_of::<sys::zend_object>()) };
        let object = sys::ap_object_alloc().cast::<Object<T>>();
        (&raw mut (*object).value).write(Slot::default());
        sys::zend_object_std_init(&raw mut (*object).std, class);
        (*object).std.handlers = T::class().handlers.get().cast();
        &raw mut (*object).std
    }
}

unsafe extern "C" fn refuse_new<T: Native>(_: *mut sys::zend_object) -> *mut sys::zend_function {
    exception::ERROR.throw(format!("Cannot directly construct {}", T::class().name));
    ptr::null_mut()
}

unsafe extern "C" fn destruct<T: Native>(object: *mut sys::zend_object) {
    // SAFETY: the engine passes one of our objects.
    if let Some(value) = unsafe { slot::<T>(object) }.get() {
        let unwinding = Exception::pending();
        exception::set_aside(|| T::destruct(&value, unwinding));
    }
}

/// Freeing may wait or run a hook, and nobody must get the object from a `WeakReference` meanwhile.
///
/// # Safety
/// The engine must be freeing the object.
#[inline]
pub unsafe fn clear_weak_references(object: *mut sys::zend_object) {
    const WEAKLY_REFERENCED: u32 = 1 << 7;
    // SAFETY: by the contract. The engine clears the flag, so this happens only once.
    unsafe {
        if (*object).gc.u.type_info & WEAKLY_REFERENCED != 0 {
            sys::zend_weakrefs_notify(object);
        }
    }
}

unsafe extern "C" fn free<T: Native>(object: *mut sys::zend_object) {
    // SAFETY: the engine passes one of our objects, once.
    unsafe {
        let value = slot::<T>(object).take();
        value.as_ref().and_then(|value| value.weak_object()).map(WeakObject::clear);
        clear_weak_references(object);
        if let Some(value) = value {
            T::free(value);
        }
        // Our classes declare no properties, so only a table that a dump has made is left to free.
        if !(*object).properties.is_null() {
            sys::zend_object_std_dtor(object);
        }
    }
}

unsafe extern "C" fn trace<T: Native>(
    object: *mut sys::zend_object,
    table: *mut *mut sys::zval,
    count: *mut c_int,
) -> *mut sys::HashTable {
    // SAFETY: the engine passes one of our objects and two places to write. It reads the buffer before the next call.
    unsafe {
        Tracer::fill(table, count, |tracer| _ = slot::<T>(object).peek(|value| value.trace(tracer)));
        (*object).properties
    }
}

unsafe extern "C" fn show<T: Native>(object: *mut sys::zend_object, is_temporary: *mut c_int) -> *mut sys::HashTable {
    // SAFETY: the engine passes one of our objects and a place to write, and frees a table that is temporary.
    unsafe {
        *is_temporary = 1;
        std::mem::ManuallyDrop::new(slot::<T>(object).get().map_or_else(Array::new, |value| value.show())).table()
    }
}

/// Tells the cycle collector about references.
pub struct Tracer(*mut sys::zend_get_gc_buffer);

impl Tracer {
    /// # Safety
    /// The buffer must be the one that the engine is filling.
    pub unsafe fn new(buffer: *mut sys::zend_get_gc_buffer) -> Self {
        Self(buffer)
    }

    /// # Safety
    /// The two places must be those that the engine has passed to a `get_gc` handler.
    pub(super) unsafe fn fill(table: *mut *mut sys::zval, count: *mut c_int, report: impl FnOnce(&Self)) {
        // SAFETY: by the contract.
        unsafe {
            let tracer = Self::new(sys::zend_get_gc_buffer_create());
            report(&tracer);
            *table = (*tracer.0).start;
            *count = (*tracer.0).cur.offset_from(*table) as c_int;
        }
    }

    pub fn add(&self, value: &Value) {
        // SAFETY: the buffer has room after growing, and holds uncounted copies.
        unsafe {
            if (*self.0).cur == (*self.0).end {
                sys::zend_get_gc_buffer_grow(self.0);
            }
            ptr::copy_nonoverlapping(value.as_ptr(), (*self.0).cur, 1);
            (*self.0).cur = (*self.0).cur.add(1);
        }
    }
}

impl Value {
    /// What another extension's object holds besides its properties, as it tells the cycle collector.
    pub fn traced(&self) -> Vec<Self> {
        let (mut table, mut count) = (ptr::null_mut(), 0);
        // SAFETY: the object is alive, and its handler fills a buffer that is read before anything else runs.
        unsafe {
            if let Some(object) = self.object_ptr()
                && let Some(trace) = (*(*object).handlers).get_gc
            {
                trace(object, &raw mut table, &raw mut count);
            }
            (0..count as usize).map(|index| Self::borrow(table.add(index)).clone()).collect()
        }
    }
}

/// The way back from a Rust value to its object, which `Native::weak_object` offers. It is empty once the object is freed.
#[derive(Default)]
pub struct WeakObject(Cell<usize>);

impl WeakObject {
    /// # Safety
    /// Freeing the object must call `clear`.
    #[inline]
    pub unsafe fn set(&self, object: *mut sys::zend_object) {
        self.0.set(object as usize);
    }

    #[inline]
    pub fn clear(&self) {
        self.0.set(0);
    }

    #[inline]
    pub fn is_alive(&self) -> bool {
        self.0.get() != 0
    }

    #[inline]
    pub fn get(&self) -> Option<Value> {
        // SAFETY: the address is cleared when the object is freed.
        self.is_alive().then(|| unsafe { Value::share_object(self.0.get() as *mut _) })
    }
}
