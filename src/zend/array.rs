//! Building and reading PHP arrays.

use std::mem::ManuallyDrop;

use super::{Result, Value, sys, thrown};

/// An array under construction, which nothing else refers to.
pub struct Array(Value);

impl Array {
    #[inline]
    pub fn with_capacity(capacity: usize) -> Self {
        // SAFETY: the engine returns a new array with one reference.
        let table = unsafe { sys::_zend_new_array(capacity.min(1 << 20) as u32) };
        Self(Value::from_parts(sys::IS_ARRAY_EX, table as usize))
    }

    pub fn new() -> Self {
        Self::with_capacity(0)
    }

    /// A copy of an array, or an empty array for any other value.
    pub fn copy_of(value: &Value) -> Self {
        let Some(table) = value.table() else { return Self::new() };
        // SAFETY: the engine returns a new array with one reference.
        Self(Value::from_parts(sys::IS_ARRAY_EX, unsafe { sys::zend_array_dup(table) } as usize))
    }

    pub fn len(&self) -> usize {
        self.0.count()
    }

    pub fn table(&self) -> *mut sys::HashTable {
        self.0.address() as *mut _
    }

    #[inline]
    pub fn push(&mut self, value: impl Into<Value>) {
        // SAFETY: the array is ours alone, and it takes over the value's reference.
        unsafe { sys::zend_hash_next_index_insert(self.table(), ManuallyDrop::new(value.into()).as_ptr()) };
    }

    /// The key is a string or an integer.
    #[inline]
    pub fn set(&mut self, key: &Value, value: impl Into<Value>) {
        let value = ManuallyDrop::new(value.into());
        // SAFETY: as in `push`; the payload is used as a string only if it is one.
        unsafe {
            if key.kind() == sys::IS_STRING {
                sys::ap_array_set(self.table(), key.address() as *mut _, value.as_ptr());
            } else {
                sys::zend_hash_index_update(self.table(), key.address() as _, value.as_ptr());
            }
        }
    }

    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.set(&key.into(), value);
        self
    }

    pub fn remove(&mut self, index: i64) {
        // SAFETY: the array is ours alone.
        unsafe { sys::zend_hash_index_del(self.table(), index as _) };
    }
}

impl From<Array> for Value {
    #[inline]
    fn from(array: Array) -> Self {
        array.0
    }
}

impl<T: Into<Value>> FromIterator<T> for Array {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        let values = values.into_iter();
        let mut array = Self::with_capacity(values.size_hint().0);
        values.for_each(|value| array.push(value));
        array
    }
}

/// Reading. A value that is not an array reads as an empty one.
impl Value {
    #[inline]
    pub fn table(&self) -> Option<*mut sys::HashTable> {
        (self.kind() == sys::IS_ARRAY).then(|| self.address() as *mut _)
    }

    #[inline]
    pub fn count(&self) -> usize {
        // SAFETY: this value keeps the array alive.
        self.table().map_or(0, |table| unsafe { (*table).nNumOfElements } as usize)
    }

    pub fn at(&self, index: i64) -> Option<Value> {
        // SAFETY: this value keeps the array alive, and the element is cloned at once.
        unsafe { element(sys::zend_hash_index_find(self.table()?, index as _)) }
    }

    pub fn field(&self, key: &str) -> Option<Value> {
        // SAFETY: as in `at`.
        unsafe { element(sys::zend_hash_str_find(self.table()?, key.as_ptr().cast(), key.len())) }
    }

    /// Keys and values in order.
    #[inline]
    pub fn entries(&self) -> impl Iterator<Item = (Value, Value)> + use<> {
        let (array, mut position) = (self.clone(), 0);
        // SAFETY: our reference makes any writer copy the array first, so the position stays valid.
        std::iter::from_fn(move || unsafe {
            let (key, index, value) = next_slot(&*array.table()?, &mut position)?;
            let key = if key.is_null() { index.into() } else { Value::share_string(key) };
            Some((key, Value::borrow(value).clone()))
        })
    }

    /// Visits the keys and values of an array or a `Traversable`.
    pub fn for_each(&self, mut visit: impl FnMut(Value, Value) -> Result<()>) -> Result<()> {
        let Some(class) = self.class_ptr() else {
            return self.entries().try_for_each(|(key, value)| visit(key, value));
        };
        // SAFETY: this is the engine's iteration protocol, with a check for an exception after every step.
        unsafe {
            let iterator = (*class).get_iterator.map_or(std::ptr::null_mut(), |get| get(class, self.as_ptr(), 0));
            if iterator.is_null() {
                return thrown::check();
            }
            let _owner = Value::own_object(&raw mut (*iterator).std);
            let steps = &*(*iterator).funcs;
            if let Some(rewind) = steps.rewind {
                rewind(iterator);
            }
            for index in 0_i64.. {
                thrown::check()?;
                if steps.valid.is_none_or(|valid| valid(iterator) as i64 != 0) {
                    break;
                }
                let value = steps.get_current_data.and_then(|get| element(get(iterator)));
                thrown::check()?;
                let mut key = Value::from(index);
                if let Some(get) = steps.get_current_key {
                    get(iterator, key.as_mut_ptr());
                }
                thrown::check()?;
                visit(key, value.unwrap_or_default())?;
                if let Some(advance) = steps.move_forward {
                    advance(iterator);
                }
            }
        }
        thrown::check()
    }
}

/// Reading many elements, without counting a reference to each.
#[cfg(feature = "clickhouse")]
impl Value {
    #[inline(always)]
    fn slots(&self) -> impl Iterator<Item = (*const sys::zend_string, i64, &Value)> {
        // SAFETY: this value keeps the array alive, and any writer copies it first.
        let (table, mut position) = (self.table().map(|table| unsafe { &*table }), 0);
        // SAFETY: as above.
        std::iter::from_fn(
            #[inline(always)]
            move || unsafe {
                next_slot(table?, &mut position).map(|(key, index, value)| (key, index, Value::borrow_as_is(value)))
            },
        )
    }

    /// Visits the values in order, until `visit` gives `None`.
    #[inline(always)]
    pub fn each_value(&self, mut visit: impl FnMut(&Value) -> Option<()>) -> Option<()> {
        for (_, _, value) in self.slots() {
            // SAFETY: the reference is alive. The script may give it another value meanwhile, so that is counted.
            let own = (value.kind() == sys::IS_REFERENCE).then(|| unsafe { Value::borrow(value.as_ptr()) }.clone());
            visit(own.as_ref().unwrap_or(value))?;
        }
        Some(())
    }

    /// Whether its first keys are those strings.
    #[inline(always)]
    pub fn begins_with_keys<'a>(&self, names: impl Iterator<Item = &'a [u8]>) -> bool {
        // SAFETY: the array keeps its keys alive.
        let text = |key: *const sys::zend_string| (!key.is_null()).then(|| unsafe { Value::string_bytes(key) });
        self.slots()
            .zip(names)
            .all(|((key, _, _), name)| text(key).is_some_and(|key| std::ptr::eq(key, name) || key == name))
    }

    /// Whether it is an array whose keys count up from 0.
    #[inline(always)]
    pub fn is_list(&self) -> bool {
        // SAFETY: this value keeps the array alive.
        let Some(table) = self.table().map(|table| unsafe { &*table }) else { return false };
        is_packed(table) && table.nNumUsed == table.nNumOfElements
            || self.slots().zip(0..).all(|((key, index, _), position)| key.is_null() && index == position)
    }

    /// Whether an element is a PHP reference, through which the script can change it without copying the array.
    #[inline]
    pub fn holds_references(&self) -> bool {
        self.slots().any(|(_, _, value)| value.kind() == sys::IS_REFERENCE)
    }
}

#[inline(always)]
fn is_packed(table: &sys::HashTable) -> bool {
    const PACKED: u32 = 1 << 2;
    // SAFETY: both members of the union are plain numbers.
    unsafe { table.u.flags & PACKED != 0 }
}

/// The string key or null, the integer key, and the value of the first element from that position on.
///
/// # Safety
/// The table must be alive.
#[inline(always)]
unsafe fn next_slot(
    table: &sys::HashTable,
    position: &mut u32,
) -> Option<(*const sys::zend_string, i64, *const sys::zval)> {
    while *position < table.nNumUsed {
        let index = *position as usize;
        *position += 1;
        // SAFETY: a table has that many slots, which are values if it is packed and buckets otherwise. Some are deleted.
        unsafe {
            let slot = if is_packed(table) {
                (std::ptr::null(), index as i64, table.__bindgen_anon_1.arPacked.add(index).cast_const())
            } else {
                let bucket = table.__bindgen_anon_1.arData.add(index);
                ((*bucket).key.cast_const(), (*bucket).h as i64, &raw const (*bucket).val)
            };
            if Value::borrow_as_is(slot.2).kind() != sys::IS_UNDEF {
                return Some(slot);
            }
        }
    }
    None
}

unsafe fn element(zval: *mut sys::zval) -> Option<Value> {
    // SAFETY: the caller passes null or an element of a live array.
    (!zval.is_null()).then(|| unsafe { Value::borrow(zval) }.clone())
}
