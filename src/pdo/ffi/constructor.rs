//! `PDO::__construct()` and `PDO::connect()`. A second call of the constructor replaces the handle, so no `DriverHandle` may keep it.

use once_cell::sync::OnceCell;

use super::{
    dbh::{Dbh, PDO},
    errors::throw,
    handle::{DriverHandle, DriverHandles},
    kept::take_ownership,
    objects::take_over_handlers,
};
use crate::zend::{
    Args, Class, Result, Thrown, Value, sys,
    wrap::{self, WrappedCall},
};

type Hook = fn(&Constructor) -> Result<()>;

static HOOK: OnceCell<Hook> = OnceCell::new();

/// Only for start-up.
pub fn wrap_constructors(hook: Hook) {
    HOOK.get_or_init(|| hook);
    wrap::methods(&PDO, |_, name| matches!(name, b"__construct" | b"connect").then_some(&around));
}

fn around(call: &WrappedCall) -> Result<()> {
    take_over_handlers();
    HOOK.wait()(&Constructor(call))
}

pub struct Constructor<'a>(&'a WrappedCall<'a>);

impl<'a> Constructor<'a> {
    pub fn args(&self) -> Args<'a> {
        self.0.args
    }

    /// `None` in `connect()`.
    pub fn this(&self) -> Option<Value> {
        Some(Value::clone(&self.0.args.this())).filter(|this| this.is_object())
    }

    fn address(&self) -> usize {
        self.this().map_or(0, |this| this.address())
    }

    #[cold]
    pub fn refuse_second_call() -> Thrown {
        throw("HY000", "Cannot call the constructor again on a PDO that is pooled, or that tasks have used")
    }

    /// Runs work that may wait, during which the object counts as not connected and refuses another constructor.
    pub fn occupying<T>(&self, work: impl FnOnce() -> T) -> Result<T> {
        let (handles, address) = (DriverHandles::get(), self.address());
        if handles.connecting.borrow().contains(&address) {
            return Err(Self::refuse_second_call());
        }
        handles.connecting.borrow_mut().extend(Some(address).filter(|address| *address != 0));
        let result = work();
        handles.connecting.borrow_mut().retain(|other| *other != address);
        Ok(result)
    }

    /// Runs the stock constructor, with those arguments if there are any, and returns the object.
    pub fn connect(&self, args: Option<&[Value; 4]>) -> Result<Value> {
        let this = self.this();
        if let Some(handle) = this.as_ref().and_then(Dbh::of).and_then(|dbh| DriverHandle::find(dbh.key())) {
            if handle.is_in_use() {
                return Err(Self::refuse_second_call());
            }
            handle.forget_object(self.address() as *mut _);
            handle.revoke_if_unowned();
        }
        // SAFETY: PDO's constructor parses the arguments of its frame, and needs to convert none of these.
        self.occupying(|| args.map_or_else(|| self.0.proceed(), |args| unsafe { self.0.proceed_with(args) }))?;
        let object = this.unwrap_or_else(|| self.0.result());
        Dbh::of(&object).into_iter().for_each(take_ownership);
        crate::zend::exception::check().map(|()| object)
    }

    /// Lets the object be connected again, for which PDO would leak or free wrongly what it has. Returns a new PDO that has the former handle.
    pub fn start_afresh(&self) -> Result<Value> {
        let blank = PDO.instantiate()?;
        if self.this().is_none() {
            self.0.set_result(Value::null());
        }
        self.swap_handle_with(&blank).map(|()| blank)
    }

    /// The object being constructed and that PDO exchange their handles.
    pub fn swap_handle_with(&self, other: &Value) -> Result<()> {
        let Some(this) = self.this() else { return Ok(()) };
        let known = [&this, other].map(|object| Dbh::of(object).and_then(|dbh| DriverHandle::find(dbh.key())));
        if known.iter().flatten().any(|handle| handle.is_in_use()) {
            return Err(Self::refuse_second_call());
        }
        known[0].iter().for_each(|handle| handle.replace_object(&this, other));
        known[1].iter().for_each(|handle| handle.replace_object(other, &this));
        // SAFETY: both objects are PDOs. No call is using a handle that we know, and statements point at the handle itself.
        unsafe {
            if let [Some(own), Some(other)] = [&this, other].map(|object| object.container::<sys::pdo_dbh_object_t>()) {
                std::ptr::swap(&raw mut (*own).inner, &raw mut (*other).inner);
            }
        }
        Ok(())
    }

    /// The object being constructed. In `connect()` it is a new one, of the class called, or of `default` for PDO itself.
    pub fn object(&self, default: &Class) -> Result<Value> {
        match (self.this(), self.0.args.called_class()) {
            (Some(this), _) => Ok(this),
            (None, class) if class == PDO.ptr() => default.instantiate(),
            // SAFETY: it is the class that the method was called on.
            (None, class) => unsafe { Class::instantiate_entry(class) },
        }
    }

    /// Makes `connect()` return the object.
    pub fn finish(&self, object: Value) {
        if self.this().is_none() {
            self.0.set_result(object);
        }
    }
}
