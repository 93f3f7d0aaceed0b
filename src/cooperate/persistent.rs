//! The engine's list of the resources that outlive a request.

#![allow(unsafe_code)]

use std::ffi::c_void;

use crate::zend::{Value, pointers, sys};

/// What each resource of that kind holds.
#[cfg(mysqlnd)]
pub(super) fn of_kind(kind: &std::ffi::CStr) -> impl Iterator<Item = *mut c_void> {
    // SAFETY: it only reads the name.
    let kind = unsafe { sys::zend_fetch_list_dtor_id(kind.as_ptr()) };
    entries().filter(move |(own, _)| *own == kind).map(|(_, held)| held)
}

/// Whether some resource holds that address.
pub(super) fn is_listed(address: usize) -> bool {
    entries().any(|(_, held)| held as usize == address)
}

/// Closes the persistent stream of that resource, and the resource with it, unless that has been done.
pub(super) fn close_stream(resource: &Value) {
    // SAFETY: the engine only reads the zval, and returns null or a live stream.
    unsafe {
        let stream = sys::ap_stream(resource.as_ptr());
        if !stream.is_null() {
            sys::ap_close_persistent_stream(stream);
        }
    }
}

/// What the resource of that name holds.
pub(super) fn find(name: &[u8]) -> Option<usize> {
    // SAFETY: the list lives as long as the thread, and its values are resources.
    unsafe {
        let entry =
            sys::zend_hash_str_find(&raw const (*sys::executor()).persistent_list, name.as_ptr().cast(), name.len());
        Some((*entry.as_ref()?.value.res).ptr as usize)
    }
}

fn entries() -> impl Iterator<Item = (i32, *mut c_void)> {
    // SAFETY: as in `find`. The resources are read before anything else runs.
    let entries: Vec<_> = unsafe {
        let all = pointers::<sys::zend_resource>(&raw mut (*sys::executor()).persistent_list);
        all.into_iter().map(|resource| ((*resource).type_, (*resource).ptr)).collect()
    };
    entries.into_iter()
}
