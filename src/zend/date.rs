//! Reading PHP's date objects without a call of theirs, and extending their class.

use super::{Class, Value, sys};

static INTERFACE: Class = Class::named("DateTimeInterface");

impl Value {
    /// `None` unless it is a `DateTimeInterface` that has been constructed.
    #[inline]
    pub fn date(&self) -> Option<sys::ap_date> {
        let object = self.object_ptr().filter(|_| self.is_a(&INTERFACE))?;
        // SAFETY: only the classes of PHP's dates and their subclasses can implement the interface. Zeros are a valid date.
        unsafe {
            let mut date = std::mem::zeroed();
            sys::ap_read_date(object, &raw mut date).then_some(date)
        }
    }
}

impl Class {
    /// A private property that starts as 0, for a class that `declare_subclass` has just made.
    pub fn add_private_int(&self, name: &str) {
        // SAFETY: this is start-up, and the class exists.
        unsafe { sys::ap_declare_private_int(self.ptr(), name.as_ptr().cast(), name.len()) }
    }
}
