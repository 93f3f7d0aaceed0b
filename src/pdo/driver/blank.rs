//! A handle without a connection, on which a stock driver shows where it keeps its private fields.

use std::{cell::UnsafeCell, ptr};

use crate::pdo::ffi::stock_methods;
use crate::zend::sys;

/// Far more than any driver's struct has.
const WORDS: usize = 64;

pub struct BlankHandle {
    dbh: Box<UnsafeCell<sys::pdo_dbh_t>>,
    private: Box<UnsafeCell<[usize; WORDS]>>,
}

impl BlankHandle {
    /// Each word of the driver's struct starts as `filling`.
    ///
    /// # Safety
    /// The handle must be connected.
    pub unsafe fn like(real: *mut sys::pdo_dbh_t, filling: usize) -> Self {
        let private = Box::new(UnsafeCell::new([filling; WORDS]));
        // SAFETY: zeroes are a valid handle, and the driver and its table are static.
        unsafe {
            let mut dbh: sys::pdo_dbh_t = std::mem::zeroed();
            (dbh.methods, dbh.driver) = (ptr::from_ref(stock_methods(real)), (*real).driver);
            dbh.driver_data = private.get().cast();
            Self { dbh: Box::new(UnsafeCell::new(dbh)), private }
        }
    }

    pub fn dbh(&self) -> *mut sys::pdo_dbh_t {
        self.dbh.get()
    }

    pub fn private<Mirror>(&self) -> *mut Mirror {
        self.private.get().cast()
    }

    pub fn methods(&self) -> &'static sys::pdo_dbh_methods {
        // SAFETY: the table is the stock one.
        unsafe { &*(*self.dbh()).methods }
    }
}
