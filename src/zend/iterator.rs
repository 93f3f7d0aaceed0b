//! `foreach` over a native object, in one pass.

use std::{ffi::c_int, ptr};

use super::{Args, Class, Declaration, Native, NativeClass, Result, Tracer, Value, exception, handler, sys};

static AGGREGATE: Class = Class::named("IteratorAggregate");

pub trait Iterable: Native {
    fn next(&self) -> Result<Option<Value>>;
}

#[repr(C)]
struct Cursor {
    /// Its `data` is the object.
    iterator: sys::zend_object_iterator,
    current: Option<Value>,
    /// How many values it has asked for.
    position: i64,
}

impl Declaration {
    /// Adds `getIterator()`. `make_iterable` must follow once the class is registered.
    pub fn iterable(self) -> Self {
        let get_iterator = handler!(|args: Args| {
            let mut iterator = Value::null();
            // SAFETY: the running method's class has a `get_iterator`, and the engine writes an object that we own.
            unsafe { sys::zend_create_internal_iterator_zval(iterator.as_mut_ptr(), args.this().as_ptr()) };
            exception::check().map(|()| iterator)
        });
        self.implements(&AGGREGATE).method("getIterator(): Iterator", get_iterator)
    }
}

impl<T: Iterable> NativeClass<T> {
    pub fn make_iterable(&self) {
        // SAFETY: this is start-up, and the class has just been registered.
        unsafe { (*self.ptr()).get_iterator = Some(start::<T>) };
    }
}

unsafe fn cursor<'a>(iterator: *mut sys::zend_object_iterator) -> &'a mut Cursor {
    // SAFETY: the engine calls our steps only with what `start` has made.
    unsafe { &mut *iterator.cast() }
}

unsafe extern "C" fn start<T: Iterable>(
    _: *mut sys::zend_class_entry,
    object: *mut sys::zval,
    by_reference: c_int,
) -> *mut sys::zend_object_iterator {
    if by_reference != 0 {
        exception::ERROR.throw("An iterator cannot be used with foreach by reference");
        return ptr::null_mut();
    }
    let steps = &const {
        sys::zend_object_iterator_funcs {
            dtor: Some(end),
            valid: Some(is_valid),
            get_current_data: Some(current),
            get_current_key: Some(key),
            move_forward: Some(advance::<T>),
            rewind: Some(rewind::<T>),
            invalidate_current: None,
            get_gc: Some(trace),
        }
    };
    // SAFETY: every field is written before the engine sees the iterator, and the engine frees the memory.
    unsafe {
        let made = sys::ap_allocate(size_of::<Cursor>()).cast::<Cursor>();
        sys::zend_iterator_init(made.cast());
        Value::borrow(object).clone().write_to(&raw mut (*made).iterator.data);
        (&raw mut (*made).current).write(None);
        ((*made).iterator.funcs, (*made).position) = (steps, 0);
        made.cast()
    }
}

unsafe extern "C" fn end(iterator: *mut sys::zend_object_iterator) {
    // SAFETY: the iterator owns both values, and is not used again.
    drop(unsafe { (cursor(iterator).current.take(), ptr::read((&raw const (*iterator).data).cast::<Value>())) });
}

unsafe extern "C" fn trace(
    iterator: *mut sys::zend_object_iterator,
    table: *mut *mut sys::zval,
    count: *mut c_int,
) -> *mut sys::HashTable {
    // SAFETY: the engine passes our iterator and two places to write.
    unsafe {
        Tracer::fill(table, count, |tracer| {
            tracer.add(Value::borrow(&raw const (*iterator).data));
            cursor(iterator).current.iter().for_each(|value| tracer.add(value));
        });
    }
    ptr::null_mut()
}

unsafe extern "C" fn is_valid(iterator: *mut sys::zend_object_iterator) -> c_int {
    // SAFETY: the engine passes our iterator.
    if unsafe { cursor(iterator) }.current.is_some() { 0 } else { -1 }
}

unsafe extern "C" fn current(iterator: *mut sys::zend_object_iterator) -> *mut sys::zval {
    // SAFETY: the engine passes our iterator.
    unsafe { cursor(iterator) }.current.as_ref().map_or(ptr::null_mut(), Value::as_ptr)
}

unsafe extern "C" fn key(iterator: *mut sys::zend_object_iterator, key: *mut sys::zval) {
    // SAFETY: the engine passes our iterator and a place to write.
    unsafe { Value::from(cursor(iterator).position - 1).write_to(key) }
}

unsafe extern "C" fn advance<T: Iterable>(iterator: *mut sys::zend_object_iterator) {
    // SAFETY: the engine passes our iterator. It is not borrowed while `next` waits.
    unsafe {
        drop(cursor(iterator).current.take());
        let next =
            T::class().unwrap(Value::borrow(&raw const (*iterator).data)).and_then(|source| source.next().ok()?);
        cursor(iterator).position += 1;
        drop(std::mem::replace(&mut cursor(iterator).current, next));
    }
}

unsafe extern "C" fn rewind<T: Iterable>(iterator: *mut sys::zend_object_iterator) {
    // SAFETY: the engine passes our iterator.
    unsafe {
        if cursor(iterator).position == 0 {
            advance::<T>(iterator);
        }
    }
}
