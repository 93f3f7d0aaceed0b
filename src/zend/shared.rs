//! Ownership that survives a fatal error.
//!
//! A [`Shared`] is a counted reference like `Rc`. Every allocation is also on a per-thread list, and [`sweep`] frees what
//! is left when the request ends: values that a skipped frame or an abandoned fiber still owned, and cycles.

use std::{
    alloc::{Layout, dealloc},
    cell::{Cell, RefCell, UnsafeCell},
    mem::MaybeUninit,
    ops::Deref,
    ptr::{self, NonNull},
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    thread::LocalKey,
};

struct Header {
    count: Cell<usize>,
    next: Cell<*mut Header>,
    /// The pointer that points at this header: the list's head, or another header's `next`.
    link: Cell<*const Cell<*mut Header>>,
    drop_value: unsafe fn(*mut Header) -> Layout,
}

#[repr(C)]
pub struct Inner<T: ?Sized> {
    header: Header,
    value: T,
}

thread_local! {
    static ALL: Cell<*mut Header> = const { Cell::new(ptr::null_mut()) };
    static SWEEPING: Cell<bool> = const { Cell::new(false) };
    static AT_SWEEP: RefCell<Vec<Box<dyn FnOnce()>>> = const { RefCell::new(Vec::new()) };
}
/// Spares the hot path a thread-local read.
static THREADS_SWEEPING: AtomicUsize = AtomicUsize::new(0);

/// During the sweep PHP's objects are gone, and what another `Shared` holds may be, so a `Drop` must not touch them.
#[inline(always)]
pub fn is_sweeping() -> bool {
    // Inline, the compiler would look the thread-local up first.
    #[cold]
    #[inline(never)]
    fn is_this_thread() -> bool {
        SWEEPING.get()
    }
    THREADS_SWEEPING.load(Relaxed) != 0 && is_this_thread()
}

/// Frees everything that the request allocated.
///
/// # Safety
/// The request must be over: no PHP code runs again, and no `Shared` is used again. Only a `thread_local!` could keep one
/// that long, so the code outside the modules that touch C uses `request_local!` instead.
pub unsafe fn sweep() {
    AT_SWEEP.take().into_iter().for_each(|action| action());
    // SAFETY: the list holds live allocations only.
    let next = |header: &NonNull<Header>| NonNull::new(unsafe { header.as_ref() }.next.get());
    let all: Vec<_> = std::iter::successors(NonNull::new(ALL.replace(ptr::null_mut())), next).collect();
    THREADS_SWEEPING.fetch_add(1, Relaxed);
    SWEEPING.set(true);
    // SAFETY: no count can reach zero any more, so each value is dropped once, here. All the counts outlive those drops.
    unsafe {
        all.iter().for_each(|header| header.as_ref().count.set(usize::MAX / 2));
        let layouts: Vec<_> = all.iter().map(|header| (header.as_ref().drop_value)(header.as_ptr())).collect();
        all.iter().zip(layouts).for_each(|(header, layout)| dealloc(header.as_ptr().cast(), layout));
    }
    SWEEPING.set(false);
    THREADS_SWEEPING.fetch_sub(1, Relaxed);
}

/// Memory for a `Shared`.
pub struct Room<T>(Box<MaybeUninit<Inner<T>>>);

impl<T> Room<T> {
    #[inline]
    pub fn new() -> Self {
        Self(Box::new_uninit())
    }

    #[inline(always)]
    pub fn fill(self, value: T) -> Shared<T> {
        unsafe fn drop_value<T>(header: *mut Header) -> Layout {
            // SAFETY: this function is stored only in the header of an `Inner<T>`, and is called once.
            unsafe { ptr::drop_in_place(&raw mut (*header.cast::<Inner<T>>()).value) };
            Layout::new::<Inner<T>>()
        }
        let inner = Box::into_raw(self.0).cast::<Inner<T>>();
        // SAFETY: both fields of the allocation are written. The former head of the list is null or alive.
        unsafe {
            (&raw mut (*inner).value).write(value);
            let (link, next) = ALL.with(|all| (ptr::from_ref(all), all.replace(inner.cast())));
            let header = Header { count: 1.into(), next: next.into(), link: link.into(), drop_value: drop_value::<T> };
            (&raw mut (*inner).header).write(header);
            if let Some(second) = next.as_ref() {
                second.link.set(&raw const (*inner).header.next);
            }
            Shared(NonNull::new_unchecked(inner))
        }
    }
}

pub struct Shared<T: ?Sized>(NonNull<Inner<T>>);

impl<T> Shared<T> {
    #[inline]
    pub fn new(value: T) -> Self {
        Room::new().fill(value)
    }

    /// If this is the last reference, drops the value and keeps its memory.
    #[inline]
    pub fn vacate(self) -> Option<Room<T>> {
        let inner = std::mem::ManuallyDrop::new(Some(self).filter(Self::is_unique)?).0.as_ptr();
        // SAFETY: that was the last reference, and the memory came from a `Room`.
        unsafe {
            unlink(inner.cast());
            ptr::drop_in_place(&raw mut (*inner).value);
            Some(Room(Box::from_raw(inner.cast())))
        }
    }

    /// Turns this into a trait object. The argument is always `|inner| inner`.
    pub fn unsize<U: ?Sized>(self, coerce: fn(&Inner<T>) -> &Inner<U>) -> Shared<U> {
        let this = std::mem::ManuallyDrop::new(self);
        // SAFETY: the allocation is alive, and safe code can get an `&Inner<U>` only by coercing the one it is given.
        Shared(NonNull::from(coerce(unsafe { this.0.as_ref() })))
    }

    /// # Safety
    /// `value` must point at the value of a live `Shared<T>`.
    pub unsafe fn from_value(value: *const T) -> Self {
        // SAFETY: the borrowed reference is never dropped, so only the clone counts.
        Self::clone(&std::mem::ManuallyDrop::new(unsafe { Self::take_over(value) }))
    }

    /// # Safety
    /// As for `from_value`, and the caller gives up a reference that it had leaked.
    pub unsafe fn take_over(value: *const T) -> Self {
        // SAFETY: by the contract, stepping back from the value leads to its `Inner`.
        Self(unsafe { NonNull::new_unchecked(value.byte_sub(std::mem::offset_of!(Inner<T>, value)).cast_mut()) }.cast())
    }
}

impl<T: ?Sized> Shared<T> {
    #[inline]
    fn header(&self) -> &Header {
        // SAFETY: a counted reference keeps the allocation alive.
        unsafe { &self.0.as_ref().header }
    }

    #[inline]
    pub fn is(&self, other: &T) -> bool {
        ptr::addr_eq(&raw const **self, other)
    }

    pub fn is_unique(&self) -> bool {
        self.header().count.get() == 1
    }
}

impl<T: ?Sized> Deref for Shared<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: a counted reference keeps the allocation alive.
        unsafe { &self.0.as_ref().value }
    }
}

impl<T: ?Sized> Clone for Shared<T> {
    #[inline]
    fn clone(&self) -> Self {
        self.header().count.update(|count| count + 1);
        Self(self.0)
    }
}

impl<T: ?Sized> Drop for Shared<T> {
    #[inline(always)]
    fn drop(&mut self) {
        self.header().count.update(|count| count - 1);
        if self.header().count.get() == 0 {
            // SAFETY: that was the last reference.
            unsafe { destroy(self.0.as_ptr().cast()) }
        }
    }
}

/// Comes before the value is dropped, so that a fatal error in a destructor cannot lead to a second drop.
#[inline]
unsafe fn unlink(header: *mut Header) {
    // SAFETY: the caller owns the allocation, and its neighbours on the list are alive.
    unsafe {
        let (link, next) = ((*header).link.get(), (*header).next.get());
        (*link).set(next);
        if let Some(next) = next.as_ref() {
            next.link.set(link);
        }
    }
}

#[cold]
#[inline(never)]
unsafe fn destroy(header: *mut Header) {
    // SAFETY: the caller owns the allocation.
    unsafe {
        unlink(header);
        dealloc(header.cast(), ((*header).drop_value)(header));
    }
}

/// An optional value that is never borrowed, so that re-entry cannot find it locked.
pub struct Slot<T>(UnsafeCell<Option<T>>);

impl<T> Default for Slot<T> {
    #[inline]
    fn default() -> Self {
        Self::from(None)
    }
}

impl<T> From<Option<T>> for Slot<T> {
    #[inline]
    fn from(value: Option<T>) -> Self {
        Self(UnsafeCell::new(value))
    }
}

impl<T> Slot<T> {
    #[inline]
    pub fn replace(&self, value: Option<T>) -> Option<T> {
        // SAFETY: no reference to the content outlives a method of this type.
        unsafe { ptr::replace(self.0.get(), value) }
    }

    #[inline]
    pub fn set(&self, value: T) {
        self.replace(Some(value));
    }

    /// As `set`, but quicker for a slot that is nearly always empty.
    #[inline(always)]
    pub fn fill(&self, value: T) {
        #[cold]
        #[inline(never)]
        fn empty<T>(slot: &Slot<T>) {
            slot.take();
        }
        while self.is_some() {
            empty(self);
        }
        std::mem::forget(self.replace(Some(value)));
    }

    #[inline]
    pub fn take(&self) -> Option<T> {
        self.replace(None)
    }

    #[inline]
    pub fn is_some(&self) -> bool {
        // SAFETY: as in `replace`.
        unsafe { (*self.0.get()).is_some() }
    }

    /// Shows the content to `read`, which finds the slot empty if it comes back to it.
    #[inline]
    pub fn peek<R>(&self, read: impl FnOnce(&T) -> R) -> Option<R> {
        let value = self.take()?;
        let result = read(&value);
        self.set(value);
        Some(result)
    }

    #[inline]
    pub fn is_some_and(&self, test: impl FnOnce(&T) -> bool) -> bool {
        self.peek(test).unwrap_or(false)
    }

    /// As `peek`, for a `read` that has no reason to come back. Whatever it put here would leak, which saves a check.
    #[inline(always)]
    fn glance<R>(&self, read: impl FnOnce(&T) -> R) -> Option<R> {
        let value = std::mem::ManuallyDrop::new(self.take());
        let result = value.as_ref().map(read);
        std::mem::forget(self.replace(std::mem::ManuallyDrop::into_inner(value)));
        result
    }

    #[inline]
    pub fn get(&self) -> Option<T>
    where
        T: Clone,
    {
        self.glance(T::clone)
    }
}

impl<T> Slot<Shared<T>> {
    /// Copies a field out.
    #[inline(always)]
    pub fn read<R: Copy>(&self, field: fn(&T) -> R) -> Option<R> {
        self.glance(|shared| field(shared))
    }
}

/// Where a thread keeps its request's one instance of a type. The sweep empties it.
pub struct Local<T>(Cell<*const T>);

impl<T: Default + 'static> Local<T> {
    pub const fn new() -> Self {
        Self(Cell::new(ptr::null()))
    }

    #[inline(always)]
    pub fn with_existing<R>(key: &'static LocalKey<Self>, read: impl FnOnce(&T) -> R) -> Option<R> {
        // SAFETY: only the sweep frees the instance, and the reference cannot outlive this call.
        unsafe { key.with(|local| local.0.get()).as_ref() }.map(read)
    }

    #[inline(always)]
    pub fn with<R>(key: &'static LocalKey<Self>, read: impl FnOnce(&T) -> R) -> R {
        // SAFETY: as in `with_existing`.
        read(unsafe { &*Self::instance(key) })
    }

    #[inline(always)]
    pub fn shared(key: &'static LocalKey<Self>) -> Shared<T> {
        // SAFETY: the instance lives in a `Shared`.
        unsafe { Shared::from_value(Self::instance(key)) }
    }

    #[inline(always)]
    fn instance(key: &'static LocalKey<Self>) -> *const T {
        let existing = key.with(|local| local.0.get());
        if existing.is_null() { Self::create(key) } else { existing }
    }

    #[cold]
    #[inline(never)]
    fn create(key: &'static LocalKey<Self>) -> *const T {
        let instance = &raw const **std::mem::ManuallyDrop::new(Shared::new(T::default()));
        key.with(|local| local.0.set(instance));
        AT_SWEEP.with_borrow_mut(|actions| actions.push(Box::new(|| key.with(|local| local.0.set(ptr::null())))));
        instance
    }
}

/// Gives a `Default` type one instance per request, made on first need. `with_existing` does not make it.
macro_rules! request_local {
    ($type:ty) => {
        const _: () = {
            use $crate::zend::{Local, Shared};
            thread_local! {
                static INSTANCE: Local<$type> = const { Local::new() };
            }
            #[allow(dead_code, reason = "few types need all three")]
            impl $type {
                #[inline(always)]
                pub fn with<R>(read: impl FnOnce(&Self) -> R) -> R {
                    Local::with(&INSTANCE, read)
                }

                #[inline(always)]
                pub fn with_existing<R>(read: impl FnOnce(&Self) -> R) -> Option<R> {
                    Local::with_existing(&INSTANCE, read)
                }

                #[inline(always)]
                pub fn get() -> Shared<Self> {
                    Local::shared(&INSTANCE)
                }
            }
        };
    };
}
pub(crate) use request_local;

/// Gives a type one instance for each thread, made on first use. It lasts until the process ends, so it must hold nothing of a
/// request's.
macro_rules! process_local {
    ($type:ty) => {
        const _: () = {
            thread_local! {
                static INSTANCE: std::mem::ManuallyDrop<$type> = Default::default();
            }
            impl $type {
                pub fn with<R>(read: impl FnOnce(&Self) -> R) -> R {
                    INSTANCE.with(|instance| read(instance))
                }
            }
        };
    };
}
pub(crate) use process_local;
