//! A handle that outlives its request.
//!
//! PDO and the drivers use the process's memory for a persistent handle. So we connect one as persistent under a name of its
//! own, and take it out of PHP's list at once. It then belongs to its object, and closes with it unless it is kept. While it
//! is kept, it is in that list again, so that the end of the process closes it.

use std::{ffi::c_int, os::fd::RawFd, ptr, rc::Rc, sync::OnceLock};

use super::{
    dbh::{Dbh, OWN_NAME, PDO, STATEMENT_CLASS},
    errors::Code,
    handle::DriverHandle,
    handle_guard::HandleGuard,
};
use crate::pdo::driver::{Driver, Refusal};
use crate::runtime::system;
use crate::zend::{Class, Result, Value, engine, exception, sys, wrap::WrappedCall};

/// The value of `PDO::ATTR_PERSISTENT` for such a handle. The number must be a new one.
pub fn own_name(number: u64) -> Value {
    format!("{number}{OWN_NAME}").as_str().into()
}

/// Takes a handle out of PHP's list without closing it, and gives up the list's reference.
///
/// # Safety
/// The handle must be alive, and an object must have a reference to it too.
unsafe fn unlist(dbh: *mut sys::pdo_dbh_t, name: &[u8]) {
    // SAFETY: the list holds resources, and PDO's destructor ignores one without a handle.
    unsafe {
        let list = &raw mut (*sys::executor()).persistent_list;
        let entry = sys::zend_hash_str_find(list, name.as_ptr().cast(), name.len()).as_ref();
        if let Some(resource) =
            entry.and_then(|entry| entry.value.res.as_mut()).filter(|resource| resource.ptr == dbh.cast())
        {
            resource.ptr = ptr::null_mut();
            sys::zend_hash_str_del(list, name.as_ptr().cast(), name.len());
            (*dbh).refcount -= 1;
        }
    }
}

/// Gives PHP's list a reference to the handle. False if PDO has no type of resource for that.
///
/// # Safety
/// The handle must be alive and persistent.
unsafe fn list(dbh: *mut sys::pdo_dbh_t, name: &[u8]) -> bool {
    // SAFETY: by the contract, and the type is the one that PDO has registered for such handles.
    unsafe {
        static KIND: OnceLock<c_int> = OnceLock::new();
        let kind = *KIND.get_or_init(|| sys::zend_fetch_list_dtor_id(c"PDO persistent database".as_ptr()));
        if kind != 0 {
            sys::zend_register_persistent_resource(name.as_ptr().cast(), name.len(), dbh.cast(), kind);
            (*dbh).refcount += 1;
        }
        kind != 0
    }
}

/// The constructor has returned, or has thrown.
pub(super) fn take_ownership(dbh: Dbh) {
    if let Some(name) = dbh.persistent_name().filter(|name| name.ends_with(OWN_NAME.as_bytes())) {
        // SAFETY: the object that is being constructed has the handle.
        unsafe { unlist(dbh.raw(), name) };
        dbh.install_our_table();
    }
}

/// PDO refuses a persistent handle a statement class, which would outlive its request. Ours lose theirs before they are kept.
/// So the call of `setAttribute()` is made on a blank PDO, and its result is copied.
pub fn set_statement_class(dbh: Dbh, call: &WrappedCall) -> Result<()> {
    let other = PDO.instantiate()?;
    let Some(blank) = Dbh::of(&other) else { return Ok(()) };
    dbh.swap_failed_query(None);
    dbh.set_code(Code::NO_ERROR);
    // SAFETY: the object is a PDO. For this attribute PDO only checks that there is a driver, which it loses again.
    unsafe {
        (*blank.raw()).driver = (*dbh.raw()).driver;
        (*blank.raw()).error_mode = (*dbh.raw()).error_mode;
        call.proceed_on(&other);
        (*blank.raw()).driver = ptr::null_mut();
    }
    if let Some(class) = blank.core(STATEMENT_CLASS).filter(|_| call.result().is_true()) {
        dbh.set_core(&class);
    }
    exception::check()
}

/// Lets PDO make a driver's methods in the request's memory. They point at the object's class, and a stack trace shares their names.
pub(super) fn making_methods<T>(dbh: Dbh, make: impl FnOnce() -> T) -> T {
    if !dbh.is_ours() {
        return make();
    }
    // SAFETY: the handle is alive, and `drop_methods` comes before PDO would free them.
    let set = |is_persistent: bool| unsafe { (*dbh.raw()).set_is_persistent(is_persistent as _) };
    set(false);
    let result = make();
    set(true);
    result
}

/// Its object is being freed, so none of them is running.
pub(super) fn drop_methods(dbh: Dbh) {
    if dbh.is_ours() {
        // SAFETY: the handle is alive, and its tables are null or from `making_methods`.
        unsafe {
            // Memory may have run out in the middle of that.
            (*dbh.raw()).set_is_persistent(true as _);
            for methods in (*dbh.raw()).cls_methods.iter_mut().filter(|methods| !methods.is_null()) {
                sys::zend_hash_destroy(*methods);
                sys::ap_free(std::mem::take(methods).cast());
            }
        }
    }
}

/// It holds the list's reference. Dropping it leaves the connection open until the process ends.
pub struct KeptHandle {
    dbh: *mut sys::pdo_dbh_t,
    driver: Rc<dyn Driver>,
    socket: Option<RawFd>,
}

impl HandleGuard<'_> {
    /// `None` unless the handle is one of ours, and its object is being freed.
    pub fn keep(&self) -> Option<KeptHandle> {
        let (dbh, handle) = (self.dbh(), self.handle);
        // SAFETY: the handle is alive.
        if !dbh.is_ours() || handle.has_objects() || unsafe { (*dbh.raw()).refcount } != 1 {
            return None;
        }
        let kept = KeptHandle { dbh: dbh.raw(), driver: handle.driver.clone(), socket: handle.socket() };
        // SAFETY: the handle is alive and persistent.
        unsafe {
            self.driver().forget_error();
            self.driver().forget_session();
            list(kept.dbh, kept.name()).then_some(kept)
        }
    }
}

impl KeptHandle {
    /// It lies in the handle.
    fn name(&self) -> &[u8] {
        // SAFETY: the list's reference keeps the handle alive, and one of ours has a name of that length.
        unsafe { std::slice::from_raw_parts((*self.dbh).persistent_id.cast(), (*self.dbh).persistent_id_len) }
    }

    /// Whether its former object has yet to let go of it.
    fn has_object(&self) -> bool {
        // SAFETY: the list's reference keeps the handle alive.
        unsafe { (*self.dbh).refcount > 1 }
    }

    /// Gives it a new object of that class, which must be PDO or its driver's subclass.
    pub fn adopt(self, class: &Class) -> Result<(Value, Rc<DriverHandle>)> {
        let object = match class.instantiate() {
            Ok(object) if Dbh::of(&object).is_some() && !self.has_object() => object,
            outcome => {
                self.close();
                return Err(outcome.err().unwrap_or_else(|| Refusal::NotConnected.throw()));
            }
        };
        // SAFETY: the object is a new PDO, whose blank handle nothing else knows. PDO's constructor does the same.
        unsafe {
            let inner = &raw mut (*object.container::<sys::pdo_dbh_object_t>().unwrap_unchecked()).inner;
            sys::ap_free(inner.replace(self.dbh).cast());
            (*self.dbh).refcount += 1;
            unlist(self.dbh, self.name());
        }
        DriverHandle::with_driver(&object, Some(self.driver)).map(|handle| (object, handle)).map_err(Refusal::throw)
    }

    /// Lets `construct` run PDO's constructor, which finds it in the list. That must have its data source name and login, and the value of
    /// `PDO::ATTR_PERSISTENT` that it is given.
    pub fn adopt_by(self, construct: impl FnOnce(Value) -> Result<Value>) -> Result<(Value, Rc<DriverHandle>)> {
        let name = self.name().to_vec();
        let own = Value::bytes(name.rsplit(|byte| *byte == b':').next().unwrap_or_default());
        let outcome = if self.has_object() { Err(Refusal::NotConnected.throw()) } else { construct(own) };
        if let Some(object) =
            outcome.as_ref().ok().filter(|object| Dbh::of(object).is_some_and(|dbh| dbh.raw() == self.dbh))
        {
            return DriverHandle::with_driver(object, Some(self.driver))
                .map(|handle| (object.clone(), handle))
                .map_err(Refusal::throw);
        }
        // SAFETY: it only looks the name up. If that is gone, the handle is an object's, or freed.
        let entry = unsafe {
            sys::zend_hash_str_find(&raw const (*sys::executor()).persistent_list, name.as_ptr().cast(), name.len())
        };
        if !entry.is_null() {
            self.close();
        }
        outcome.and_then(|_| Err(Refusal::NotConnected.throw()))
    }

    /// Ends the session, without waiting for the server.
    pub fn close(self) {
        let name = self.name().to_vec();
        exception::set_aside(|| {
            // SAFETY: with the last reference, the list's destructor frees the handle. Otherwise its object will.
            engine::quietly(|| unsafe {
                if self.has_object() {
                    unlist(self.dbh, &name);
                } else {
                    sys::zend_hash_str_del(
                        &raw mut (*sys::executor()).persistent_list,
                        name.as_ptr().cast(),
                        name.len(),
                    );
                }
            });
        });
    }

    /// This is a forked child, and the connection is the parent's.
    pub fn disown(self) {
        if let Some(socket) = self.socket {
            system::disconnect_copy(socket);
        }
        self.close();
    }
}
