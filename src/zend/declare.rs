//! Declaring functions and classes from signatures written as in PHP.

use std::ptr;

use ext_php_rs::{
    args::Arg,
    builders::{ClassBuilder, EnumBuilder, FunctionBuilder},
    enum_::EnumCase,
    flags::{ClassFlags, DataType, MethodFlags},
    zend::FunctionEntry,
};

use super::{Args, Class, Result, Value, sys, table};

pub type Handler = extern "C" fn(&mut ext_php_rs::zend::ExecuteData, &mut ext_php_rs::types::Zval);

/// Makes a handler of a function, or of a closure that captures nothing.
pub fn handler_of<T: Into<Value>, F: Fn(Args) -> Result<T> + Copy>(_: F) -> Handler {
    extern "C" fn handler<T: Into<Value>, F: Fn(Args) -> Result<T> + Copy>(
        frame: &mut ext_php_rs::zend::ExecuteData,
        result: &mut ext_php_rs::types::Zval,
    ) {
        const { assert!(size_of::<F>() == 0) };
        // SAFETY: the function has no bytes, and we were given one to copy. The engine passes the running frame, and a
        // result that holds null.
        unsafe {
            if let Ok(value) = std::mem::zeroed::<F>()(Args::new(frame)) {
                value.into().write_to(result);
            }
        }
    }
    handler::<T, F>
}

/// Makes a handler of a `fn(Args) -> Result<impl Into<Value>>`, after checking the number of arguments.
macro_rules! handler {
    ($function:expr) => {
        $crate::zend::handler_of(
            #[inline(always)]
            |args: $crate::zend::Args| args.check_count_and($function),
        )
    };
}
pub(crate) use handler;

const VALID: &str = "a valid declaration";

fn data_type(name: &'static str) -> (DataType, bool) {
    let data_type = match name.trim_start_matches('?') {
        "int" => DataType::Long,
        "float" => DataType::Double,
        "bool" => DataType::Bool,
        "string" => DataType::String,
        "array" => DataType::Array,
        "iterable" => DataType::Iterable,
        "callable" => DataType::Callable,
        "mixed" => DataType::Mixed,
        "void" | "static" => DataType::Void,
        class => DataType::object(class),
    };
    (data_type, name.starts_with('?'))
}

/// From `name(type $a, ?type $b = null, type ...$c): type`. A method without a handler is abstract.
pub fn function(signature: &'static str, handler: impl Into<Option<Handler>>) -> FunctionBuilder<'static> {
    let (name, rest) = signature.split_once('(').expect(VALID);
    let (parameters, returns) = rest.split_once(')').expect(VALID);
    let mut function = handler
        .into()
        .map_or_else(|| FunctionBuilder::new_abstract(name), |handler| FunctionBuilder::new(name, handler));
    let mut required = true;
    for parameter in parameters.split_terminator(',') {
        let (type_name, rest) = parameter.split_once('$').expect(VALID);
        let (data_type, nullable) = data_type(type_name.trim_matches([' ', '.']));
        let (name, default) = rest.split_once('=').map_or((rest, None), |(name, default)| (name, Some(default)));
        let mut arg = Arg::new(name.trim_ascii(), data_type);
        if nullable {
            arg = arg.allow_null();
        }
        if type_name.ends_with('.') {
            arg = arg.is_variadic();
        }
        if let Some(default) = default {
            arg = arg.default(default.trim_ascii());
            if std::mem::take(&mut required) {
                function = function.not_required();
            }
        }
        function = function.arg(arg);
    }
    match returns.strip_prefix(": ").map(data_type) {
        Some((data_type, nullable)) => function.returns(data_type, false, nullable),
        None => function,
    }
}

/// Gives a function's first parameter the type `object|string`, because the builder has no union types. Only for start-up.
pub fn take_object_or_string(name: &str) {
    // SAFETY: there is one thread during start-up, and the parameters are in writable memory.
    unsafe {
        if let Some(function) = super::engine::find_function(name).as_mut() {
            (*function.common.arg_info).type_.type_mask = 1 << sys::IS_OBJECT | 1 << sys::IS_STRING;
        }
    }
}

fn entries_of(methods: &[(&'static str, Handler)], flags: u32) -> &'static [FunctionEntry] {
    let build = |&(signature, handler): &(&'static str, Handler)| {
        let (mut entry, arg_info) = function(signature, handler).build().expect(VALID);
        std::mem::forget(arg_info);
        entry.flags |= sys::ZEND_ACC_PUBLIC | flags;
        entry
    };
    Vec::leak(methods.iter().map(build).chain([FunctionEntry::end()]).collect())
}

/// # Safety
/// It must be start-up, and the class an internal one.
unsafe fn register_methods(class: *mut sys::zend_class_entry, entries: &'static [FunctionEntry]) {
    // SAFETY: by the contract. The list has its end mark.
    unsafe {
        sys::zend_register_functions(
            class,
            entries.as_ptr(),
            &raw mut (*class).function_table,
            sys::MODULE_PERSISTENT as _,
        )
    };
}

/// A class being declared. This happens only during module start-up.
#[must_use]
pub struct Declaration {
    class: &'static Class,
    builder: ClassBuilder,
    interfaces: Vec<&'static Class>,
    returning_static: Vec<&'static str>,
}

impl Class {
    pub fn declare(&'static self) -> Declaration {
        let builder = ClassBuilder::new(self.name).registration(|_, arg_info| std::mem::forget(arg_info));
        Declaration { class: self, builder, interfaces: Vec::new(), returning_static: Vec::new() }
    }

    /// Declares a class that only extends another, such as an exception.
    pub fn declare_subclass(&'static self, parent: &'static Class) {
        // SAFETY: a zeroed entry with a name is the template that the engine expects, and the parent exists.
        unsafe {
            let mut template: sys::zend_class_entry = std::mem::zeroed();
            template.name = ext_php_rs::types::ZendStr::new_interned(self.name, true).into_raw();
            sys::zend_register_internal_class_ex(&raw mut template, parent.resolve());
        }
        self.resolve();
    }

    pub fn declare_enum(&'static self, cases: &[&'static str]) {
        let builder = EnumBuilder::new(self.name).registration(|_, arg_info| std::mem::forget(arg_info));
        let case = |name| &*Box::leak(Box::new(EnumCase { name, discriminant: None, docs: &[] }));
        cases.iter().fold(builder, |builder, name| builder.case(case(name))).register().expect(VALID);
        // SAFETY: the class has just been registered. The engine marks only a script's enums as final.
        unsafe { (*self.resolve()).ce_flags |= sys::ZEND_ACC_FINAL };
    }

    /// Keeps an argument of a method out of stack traces.
    pub fn mark_sensitive(&self, method: &str, position: u32) {
        // SAFETY: the class and the method have just been declared.
        unsafe { sys::ap_mark_sensitive(table::find(&raw const (*self.ptr()).function_table, method), position) }
    }

    /// This class and the internal classes that extend it, each of which has its own copy of every method.
    pub fn family(&self) -> Vec<*mut sys::zend_class_entry> {
        let root = self.resolve();
        if root.is_null() {
            return Vec::new();
        }
        // SAFETY: during start-up the class table holds linked internal classes, and nothing here changes it.
        unsafe {
            let descends = |mut class: *mut sys::zend_class_entry| {
                while !class.is_null() && class != root {
                    class = (*class).__bindgen_anon_1.parent;
                }
                class == root
            };
            table::named_pointers(sys::ap_classes()).filter(|class| descends(*class)).collect()
        }
    }

    /// For a class that `declare_subclass` has just made.
    pub fn add_method(&self, signature: &'static str, handler: Handler) {
        // SAFETY: this is start-up, and the class exists.
        unsafe { register_methods(self.ptr(), entries_of(&[(signature, handler)], 0)) }
    }

    /// Adds methods and constants to another extension's class.
    ///
    /// The methods are public to callers but private to the inheritance check, so a subclass that already has a method of
    /// that name keeps it, whatever its signature. `CHANGED` is the flag that makes the engine let such a call through.
    pub fn extend(&self, methods: &[(&'static str, Handler)], constants: &[(&str, i64)]) {
        const CHANGED: u32 = 1 << 3;
        let entries = entries_of(methods, sys::ZEND_ACC_PRIVATE | CHANGED);
        for class in self.family() {
            // SAFETY: this is start-up, when internal classes may change.
            unsafe {
                register_methods(class, entries);
                for (name, value) in constants {
                    sys::zend_declare_class_constant_long(class, name.as_ptr().cast(), name.len(), *value);
                }
            }
        }
    }
}

impl Declaration {
    pub fn flags(mut self, flags: ClassFlags) -> Self {
        self.builder = self.builder.flags(flags);
        self
    }

    pub fn implements(mut self, interface: &'static Class) -> Self {
        self.interfaces.push(interface);
        self
    }

    /// A public method. The signature may start with `static`.
    pub fn method(mut self, signature: &'static str, handler: impl Into<Option<Handler>>) -> Self {
        let (signature, flags) = match signature.strip_prefix("static ") {
            Some(signature) => (signature, MethodFlags::Public | MethodFlags::Static),
            None => (signature, MethodFlags::Public),
        };
        if signature.ends_with(": static") {
            self.returning_static.extend(signature.split('(').next());
        }
        self.builder = self.builder.method(function(signature, handler), flags);
        self
    }

    pub fn register(self) {
        const MAY_BE_STATIC: u32 = 1 << 15;
        self.builder.register().expect(VALID);
        let class = self.class.resolve();
        // SAFETY: the class has just been registered. A method's return type sits just before its parameters.
        unsafe {
            for interface in self.interfaces {
                sys::zend_do_implement_interface(class, interface.resolve());
            }
            for name in self.returning_static {
                let method: *mut sys::zend_internal_function =
                    table::find(ptr::addr_of!((*class).function_table), name);
                (*(*method).arg_info.sub(1)).type_.type_mask = MAY_BE_STATIC;
            }
        }
    }
}
