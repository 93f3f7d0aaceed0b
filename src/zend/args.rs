//! The arguments of a call, checked and coerced with the engine's own rules and wording.

use std::{ffi::CString, marker::PhantomData, mem::size_of};

use super::{Array, Callable, Class, Result, Thrown, Value, exception, sys};

/// A running call of an internal function. Positions start at 0.
#[derive(Clone, Copy)]
pub struct Args<'a>(*mut sys::zend_execute_data, PhantomData<&'a ()>);

const HAS_EXTRA_NAMED_PARAMS: u32 = 1 << 27;

impl Args<'_> {
    /// # Safety
    /// The frame must be that of an internal function that runs for as long as this is used.
    #[inline]
    pub unsafe fn new(frame: *mut sys::zend_execute_data) -> Self {
        Self(frame, PhantomData)
    }

    #[inline]
    pub fn frame(self) -> *mut sys::zend_execute_data {
        self.0
    }

    #[inline]
    pub(super) fn function(&self) -> &sys::zend_internal_function {
        // SAFETY: a running frame keeps its function alive.
        unsafe { &*(*self.0).func.cast() }
    }

    pub fn function_name(&self) -> &[u8] {
        // SAFETY: a function keeps its name alive.
        unsafe { Value::string_bytes(self.function().function_name) }
    }

    /// The object of a method call. For any other call it is not an object.
    #[inline]
    pub fn this(&self) -> std::mem::ManuallyDrop<Value> {
        // SAFETY: the frame keeps the object alive. The upper bits of the type hold flags of the call.
        let (kind, object) = unsafe { ((*self.0).This.u1.type_info & 0xff, (*self.0).This.value.obj) };
        std::mem::ManuallyDrop::new(if kind == sys::IS_OBJECT {
            // SAFETY: the value is never dropped.
            unsafe { Value::own_object(object) }
        } else {
            Value::null()
        })
    }

    /// The class that a static method was called on.
    pub fn called_class(self) -> *mut sys::zend_class_entry {
        // SAFETY: the frame is running, and without an object this is where it keeps the class.
        self.this().class_ptr().unwrap_or_else(|| unsafe { (*self.0).This.value.ce })
    }

    /// Passes this call to the object's `__call`, if it has one and the call does not come from there.
    pub fn forward_to_magic_call(self) -> Option<Result<Value>> {
        let this = self.this();
        // SAFETY: the class and the calling frame are alive.
        let (magic, caller) = unsafe { ((*this.class_ptr()?).__call, (*self.0).prev_execute_data.as_ref()) };
        let is_overridden = || {
            let name = String::from_utf8_lossy(self.function_name());
            // SAFETY: as above.
            unsafe {
                super::table::find::<sys::zend_function>(&raw const (*self.called_class()).function_table, &name)
                    .as_ref()
            }
            // SAFETY: every kind of function starts with its type.
            .is_some_and(|function| u32::from(unsafe { function.type_ }) != sys::ZEND_INTERNAL_FUNCTION)
        };
        if magic.is_null() || caller.is_some_and(|caller| caller.func == magic) || is_overridden() {
            return None;
        }
        Some(this.call_method("__call", &[Value::bytes(self.function_name()), Array::copy_of(&self.rest(0)).into()]))
    }

    #[inline]
    pub fn count(self) -> usize {
        // SAFETY: the frame is running.
        unsafe { (*self.0).This.u2.num_args as usize }
    }

    #[inline]
    fn slot(self, position: usize) -> *mut sys::zval {
        self.0
            .cast::<sys::zval>()
            .wrapping_add(size_of::<sys::zend_execute_data>().div_ceil(size_of::<sys::zval>()) + position)
    }

    /// `None` if the argument was left out.
    #[inline]
    pub fn get(&self, position: usize) -> Option<&Value> {
        // SAFETY: the arguments follow the frame and live as long as it does.
        (position < self.count()).then(|| unsafe { Value::borrow(self.slot(position)) })
    }

    /// Leaves an argument that is no number as it is.
    pub fn replace_int(self, position: usize, value: i64) {
        // SAFETY: the argument exists, and a number owns nothing.
        if position < self.count() && unsafe { (*self.slot(position)).is_long() || (*self.slot(position)).is_double() }
        {
            // SAFETY: as above.
            unsafe { Value::from(value).write_to(self.slot(position)) }
        }
    }

    /// Runs `body` with a variable of its own for a by-reference argument, and then assigns that to the script's.
    pub fn with_detached<T>(self, position: usize, body: impl FnOnce() -> T) -> T {
        // SAFETY: the argument exists.
        if position >= self.count() || unsafe { (*self.slot(position)).u1.type_info } & 0xff != sys::IS_REFERENCE {
            return body();
        }
        let mut original = Value::null();
        // SAFETY: the argument is a reference, and `original` owns nothing.
        unsafe { sys::ap_detach_argument(self.slot(position), original.as_mut_ptr()) };
        let result = body();
        // SAFETY: both are references.
        exception::set_aside(|| unsafe { sys::ap_assign_argument(original.as_mut_ptr(), self.slot(position)) });
        result
    }

    /// `None` if the argument was left out or is null.
    #[inline]
    pub fn given(&self, position: usize) -> Option<&Value> {
        self.get(position).filter(|value| value.kind() != sys::IS_NULL)
    }

    /// Reads a nullable or optional argument with one of the other methods.
    #[inline]
    pub fn nullable<T>(self, position: usize, read: fn(Self, usize) -> Result<T>) -> Result<Option<T>> {
        self.given(position).map(|_| read(self, position)).transpose()
    }

    #[inline]
    pub fn optional<T>(self, position: usize, read: fn(Self, usize) -> Result<T>) -> Result<Option<T>> {
        self.get(position).map(|_| read(self, position)).transpose()
    }

    #[inline(always)]
    pub fn check_count_and<T>(self, body: impl FnOnce(Self) -> Result<T>) -> Result<T> {
        if self.count() != self.function().required_num_args as usize {
            self.check_count()?;
        }
        body(self)
    }

    #[inline(never)]
    fn check_count(self) -> Result<()> {
        let function = self.function();
        let most = if function.fn_flags & sys::ZEND_ACC_VARIADIC == 0 { function.num_args } else { u32::MAX };
        if (function.required_num_args..=most).contains(&(self.count() as u32)) {
            return Ok(());
        }
        // SAFETY: it throws for the running function.
        unsafe { sys::zend_wrong_parameters_count_error(function.required_num_args, most) };
        Err(Thrown)
    }

    #[inline]
    pub fn value(&self, position: usize) -> &Value {
        self.get(position).expect("the count of arguments is checked")
    }

    pub fn int(self, position: usize) -> Result<i64> {
        let mut value = 0;
        let coerce = || {
            // SAFETY: the argument exists, and the engine applies the caller's strictness.
            unsafe { sys::zend_parse_arg_long_slow(self.value(position).as_ptr(), &raw mut value, position as u32 + 1) }
                .then_some(value)
        };
        self.value(position).long().or_else(coerce).ok_or_else(|| self.type_error(position, "int"))
    }

    #[inline]
    pub fn float(self, position: usize) -> Result<f64> {
        let mut value = 0.0;
        let coerce = || {
            // SAFETY: as in `int`.
            unsafe {
                sys::zend_parse_arg_double_slow(self.value(position).as_ptr(), &raw mut value, position as u32 + 1)
            }
            .then_some(value)
        };
        self.value(position).double().or_else(coerce).ok_or_else(|| self.type_error(position, "float"))
    }

    pub fn bool(self, position: usize) -> Result<bool> {
        let (given, mut value) = (self.value(position), self.value(position).is_true());
        // SAFETY: as in `int`.
        let is_bool = matches!(given.kind(), sys::IS_TRUE | sys::IS_FALSE)
            || unsafe { sys::zend_parse_arg_bool_slow(given.as_ptr(), &raw mut value, position as u32 + 1) };
        if is_bool { Ok(value) } else { Err(self.type_error(position, "bool")) }
    }

    pub fn string(self, position: usize) -> Result<Value> {
        let (mut value, mut string) = (self.value(position).clone(), std::ptr::null_mut());
        // SAFETY: as in `int`. The engine converts our copy in place.
        let is_string = value.is_string()
            || unsafe { sys::zend_parse_arg_str_slow(value.as_mut_ptr(), &raw mut string, position as u32 + 1) };
        if is_string { Ok(value) } else { Err(self.type_error(position, "string")) }
    }

    pub fn array(self, position: usize) -> Result<Value> {
        let value = self.value(position);
        if value.is_array() { Ok(value.clone()) } else { Err(self.type_error(position, "array")) }
    }

    pub fn object(self, position: usize, class: &Class) -> Result<Value> {
        let value = self.value(position);
        if value.is_a(class) { Ok(value.clone()) } else { Err(self.type_error(position, class.name)) }
    }

    #[inline(always)]
    pub fn callable(self, position: usize) -> Result<Callable> {
        Callable::view(self.value(position)).cloned().map_or_else(|| self.other_callable(position), Ok)
    }

    /// As `callable`, without counting a reference to a closure.
    #[inline(always)]
    pub fn with_callable<T>(self, position: usize, body: impl FnOnce(&Callable) -> Result<T>) -> Result<T> {
        let converted;
        // SAFETY: the frame keeps its own argument alive. A PHP reference, whose value could change, is no closure.
        let own = self.get(position).and_then(|_| Callable::view(unsafe { &*self.slot(position).cast() }));
        body(match own {
            Some(closure) => closure,
            None => {
                converted = self.other_callable(position)?;
                &converted
            }
        })
    }

    #[inline(never)]
    fn other_callable(self, position: usize) -> Result<Callable> {
        Callable::resolve(self.value(position))?.map_err(|reason| {
            let or_null = if self.allows_null(position) { " or null" } else { "" };
            self.error(&exception::TYPE_ERROR, position, &format!("must be a valid callback{or_null}, {reason}"))
        })
    }

    /// The variadic arguments from a position on, named ones included, as an array. Null if there are none.
    #[inline(always)]
    pub fn rest(self, from: usize) -> Value {
        // SAFETY: the frame is running.
        let has_named = unsafe { (*self.0).This.u1.type_info } & HAS_EXTRA_NAMED_PARAMS != 0;
        if self.count() <= from && !has_named { Value::null() } else { self.collect_rest(from, has_named) }
    }

    #[inline(never)]
    fn collect_rest(self, from: usize, has_named: bool) -> Value {
        let mut rest: Array = (from..self.count()).map(|position| self.value(position).clone()).collect();
        if has_named {
            // SAFETY: the flag says that the frame owns this array.
            let named = Value::from_parts(sys::IS_ARRAY_EX, unsafe { (*self.0).extra_named_params } as usize);
            std::mem::ManuallyDrop::new(named).entries().for_each(|(name, value)| rest.set(&name, value));
        }
        rest.into()
    }

    fn allows_null(self, position: usize) -> bool {
        let function = self.function();
        // SAFETY: a function describes each of its declared parameters.
        position < function.num_args as usize
            && unsafe { (*function.arg_info.add(position)).type_.type_mask } & (1 << sys::IS_NULL) != 0
    }

    #[cold]
    pub fn type_error(self, position: usize, expected: &str) -> Thrown {
        let (nullable, given) =
            (if self.allows_null(position) { "?" } else { "" }, self.get(position).map(Value::type_name));
        self.error(
            &exception::TYPE_ERROR,
            position,
            &format!("must be of type {nullable}{expected}, {} given", given.unwrap_or_default()),
        )
    }

    #[cold]
    pub fn value_error(self, position: usize, problem: &str) -> Thrown {
        self.error(&exception::VALUE_ERROR, position, problem)
    }

    /// Throws "f(): Argument #1 ($name) " followed by the problem, unless an exception is already pending.
    #[cold]
    pub fn error(self, class: &Class, position: usize, problem: &str) -> Thrown {
        let problem = CString::new(problem.replace('\0', "\\0")).unwrap_or_default();
        // SAFETY: the format takes one C string.
        unsafe { sys::zend_argument_error(class.ptr(), position as u32 + 1, c"%s".as_ptr(), problem.as_ptr()) };
        Thrown
    }
}
