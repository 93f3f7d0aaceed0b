//! The settings that PHP keeps for the whole request. Reading or writing one runs no PHP code.

use std::{
    ffi::{CStr, c_char, c_int},
    ptr,
};

use super::{Value, sys};

/// Its value is a string or null. It is good until the request ends.
#[derive(Clone, Copy, PartialEq)]
pub struct Setting(Place);

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Ini(*mut sys::zend_ini_entry),
    TimeZone,
    Locale(c_int),
    Directory,
}

/// # Safety
/// It must be null or a C string.
unsafe fn text(start: *const c_char) -> Value {
    // SAFETY: by the contract.
    (!start.is_null()).then(|| Value::bytes(unsafe { CStr::from_ptr(start) }.to_bytes())).into()
}

impl Setting {
    pub const TIME_ZONE: Self = Self(Place::TimeZone);
    pub const DIRECTORY: Self = Self(Place::Directory);

    /// Only for start-up, before `chdir()` is wrapped.
    pub fn start() {
        // SAFETY: there is one thread during start-up.
        unsafe { sys::ap_find_settings() }
    }

    /// `None` if a script cannot change it.
    pub fn ini(name: &[u8]) -> Option<Self> {
        // SAFETY: it only looks the name up.
        let entry = unsafe { sys::ap_ini_entry(name.as_ptr().cast(), name.len()) };
        (!entry.is_null()).then_some(Self(Place::Ini(entry)))
    }

    /// The parts of the locale that a category of `setlocale()` stands for.
    pub fn locale(category: i64) -> impl Iterator<Item = Self> {
        const LAST_CATEGORY: c_int = 12;
        (0..=LAST_CATEGORY)
            .filter(move |one| *one != libc::LC_ALL && [*one, libc::LC_ALL].map(i64::from).contains(&category))
            .map(|one| Self(Place::Locale(one)))
    }

    pub fn read(self) -> Value {
        // SAFETY: an entry lives as long as the request. Each string is null or alive, and the directory's is ours.
        unsafe {
            match self.0 {
                Place::Ini(entry) => (*entry).value.as_ref().map(|value| Value::share_string(value)).into(),
                Place::TimeZone => text(sys::ap_time_zone()),
                Place::Locale(category) => text(libc::setlocale(category, ptr::null())),
                Place::Directory => sys::ap_directory().as_ref().map(|path| Value::own_string(path)).into(),
            }
        }
    }

    /// The value must have come from `read`.
    pub fn write(self, value: &Value) {
        let string = if value.is_string() { value.address() as *mut sys::zend_string } else { ptr::null_mut() };
        // SAFETY: as in `read`. Each function takes null or a live string, and counts its own reference.
        unsafe {
            match self.0 {
                // An equal string will not do, because a parked call may be reading this very one.
                Place::Ini(entry) => sys::ap_set_ini(entry, string),
                _ if self.read().as_bytes() == value.as_bytes() => {}
                Place::TimeZone => sys::ap_set_time_zone(string),
                Place::Locale(category) => sys::ap_set_locale(category, string),
                Place::Directory => sys::ap_set_directory(string),
            }
        }
    }

    /// What a script that asks for that value is told, and so what it passes to put the value back.
    pub fn shown(self, value: &Value) -> Vec<u8> {
        match (self.0, value.as_bytes()) {
            (Place::TimeZone, Some(name)) => name.to_ascii_lowercase(),
            // SAFETY: it returns a C string.
            (Place::TimeZone, None) => self.shown(&unsafe { text(sys::ap_configured_time_zone()) }),
            (_, bytes) => bytes.unwrap_or_default().to_vec(),
        }
    }
}
