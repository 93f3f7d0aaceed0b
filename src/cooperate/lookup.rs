//! The replacements for libc's name lookups. The real one runs on another thread, on copies of the arguments, because the
//! task may be cancelled and leave before it ends.

#![allow(unsafe_code)]

use std::{
    cell::RefCell,
    ffi::{CStr, CString, c_char, c_int, c_void},
    net::{IpAddr, ToSocketAddrs},
    ptr,
};

use libc::{addrinfo, hostent, sockaddr, socklen_t};

use super::caller::ParkableCall;
use crate::zend::{
    symbol::{self, copy, pointer},
    sys,
};

unsafe extern "C" {
    #[link_name = "gethostbyname_r"]
    fn libc_gethostbyname_r(
        name: *const c_char,
        entry: *mut hostent,
        buffer: *mut c_char,
        size: usize,
        result: *mut *mut hostent,
        error: *mut c_int,
    ) -> c_int;
    fn __h_errno_location() -> *mut c_int;
}

impl ParkableCall {
    fn look_up<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Option<T> {
        self.task.call.is_connecting.set(true);
        self.wait(|| self.runtime.offload("a name lookup", work))
    }
}

/// A list from `getaddrinfo`, freed unless the caller is still there to take it.
struct Addresses(*mut addrinfo);

// SAFETY: the list is plain memory from malloc.
unsafe impl Send for Addresses {}

impl Drop for Addresses {
    fn drop(&mut self) {
        if !self.0.is_null() {
            // SAFETY: the list is ours.
            unsafe { libc::freeaddrinfo(self.0) }
        }
    }
}

pub unsafe extern "C" fn getaddrinfo(
    host: *const c_char,
    service: *const c_char,
    hints: *const addrinfo,
    result: *mut *mut addrinfo,
) -> c_int {
    let is_name = |host: &CString| host.to_str().map_or(true, |host| host.parse::<IpAddr>().is_err());
    // SAFETY: the caller passes null or valid pointers.
    let (Some(caller), Some(name), Some(wanted)) =
        (unsafe { (ParkableCall::find(), copy(host).filter(is_name), hints.as_ref()) })
    else {
        // SAFETY: the caller's own arguments.
        return unsafe { libc::getaddrinfo(host, service, hints, result) };
    };
    // SAFETY: as above.
    let (service, wanted) =
        (unsafe { copy(service) }, (wanted.ai_flags, wanted.ai_family, wanted.ai_socktype, wanted.ai_protocol));
    // SAFETY: zeroed hints are valid, and every pointer is to something that the closure owns.
    let outcome = caller.look_up(move || unsafe {
        let (mut hints, mut list) = (std::mem::zeroed::<addrinfo>(), Addresses(ptr::null_mut()));
        (hints.ai_flags, hints.ai_family, hints.ai_socktype, hints.ai_protocol) = wanted;
        (libc::getaddrinfo(name.as_ptr(), pointer(service.as_ref()), &raw const hints, &raw mut list.0), list)
    });
    let Some((status, mut list)) = outcome else { return libc::EAI_AGAIN };
    // SAFETY: the caller passes a place for the list, and now owns it.
    unsafe { *result = std::mem::take(&mut list.0) };
    status
}

/// PHP shares one buffer between all its calls of this, so the answer lives here instead, until the next one.
pub unsafe extern "C" fn gethostbyname_r(
    name: *const c_char,
    entry: *mut hostent,
    buffer: *mut c_char,
    size: usize,
    result: *mut *mut hostent,
    error: *mut c_int,
) -> c_int {
    thread_local! {
        static ANSWER: RefCell<(Vec<[u8; 4]>, Vec<*mut c_char>)> = RefCell::default();
    }
    // SAFETY: the caller passes a C string.
    let (Some(caller), Some(host)) =
        (ParkableCall::find(), unsafe { copy(name) }.and_then(|host| host.into_string().ok()))
    else {
        // SAFETY: the caller's own arguments.
        return unsafe { libc_gethostbyname_r(name, entry, buffer, size, result, error) };
    };
    let found = caller.look_up(move || (host, 0).to_socket_addrs()).and_then(Result::ok).into_iter().flatten();
    ANSWER.with_borrow_mut(|(addresses, pointers)| {
        *addresses = found
            .filter_map(|address| if let IpAddr::V4(ip) = address.ip() { Some(ip.octets()) } else { None })
            .collect();
        *pointers = addresses.iter_mut().map(|address| address.as_mut_ptr().cast()).chain([ptr::null_mut()]).collect();
        let (h_addr_list, h_aliases) = (pointers.as_mut_ptr(), ptr::from_mut(&mut pointers[addresses.len()]));
        // SAFETY: the caller passes places for the entry and the result.
        unsafe {
            *entry =
                hostent { h_name: name.cast_mut(), h_aliases, h_addrtype: libc::AF_INET, h_length: 4, h_addr_list };
            *result = if addresses.is_empty() { ptr::null_mut() } else { entry };
        }
    });
    0
}

pub unsafe extern "C" fn getnameinfo(
    address: *const sockaddr,
    length: socklen_t,
    host: *mut c_char,
    host_size: socklen_t,
    service: *mut c_char,
    service_size: socklen_t,
    flags: c_int,
) -> c_int {
    let wants_only_a_name = !host.is_null() && service.is_null() && flags & libc::NI_NUMERICHOST == 0;
    let Some(caller) = ParkableCall::find().filter(|_| wants_only_a_name) else {
        // SAFETY: the caller's own arguments.
        return unsafe { libc::getnameinfo(address, length, host, host_size, service, service_size, flags) };
    };
    // SAFETY: the address has that length.
    let address = unsafe { std::slice::from_raw_parts(address.cast::<u8>(), length as usize) }.to_vec();
    let outcome = caller.look_up(move || {
        let mut name = vec![0 as c_char; host_size as usize];
        // SAFETY: the pointers and the lengths are those of the two vectors.
        (
            unsafe {
                libc::getnameinfo(
                    address.as_ptr().cast(),
                    length,
                    name.as_mut_ptr(),
                    host_size,
                    ptr::null_mut(),
                    0,
                    flags,
                )
            },
            name,
        )
    });
    let Some((status, name)) = outcome else { return libc::EAI_AGAIN };
    // SAFETY: both buffers have `host_size` bytes.
    unsafe { ptr::copy_nonoverlapping(name.as_ptr(), host, name.len()) };
    status
}

type Search = unsafe extern "C" fn(*const c_char, c_int, c_int, *mut u8, c_int) -> c_int;
type SearchWith = unsafe extern "C" fn(*mut c_void, *const c_char, c_int, c_int, *mut u8, c_int) -> c_int;

/// Before glibc 2.34 the resolver's functions had a prefix.
fn resolver(name: &CStr, older: &CStr) -> Option<*mut c_void> {
    symbol::find(name).or_else(|| symbol::find(older))
}

/// PHP calls this where libc has no `res_nsearch`, as on musl.
pub unsafe extern "C" fn res_search(
    name: *const c_char,
    class: c_int,
    kind: c_int,
    answer: *mut u8,
    size: c_int,
) -> c_int {
    let Some(search) = resolver(c"res_search", c"__res_search") else { return -1 };
    // SAFETY: this is the signature of resolv.h.
    let search = unsafe { std::mem::transmute::<*mut c_void, Search>(search) };
    // SAFETY: the caller passes a C string.
    let (Some(caller), Some(host)) = (ParkableCall::find(), unsafe { copy(name) }) else {
        // SAFETY: the caller's own arguments.
        return unsafe { search(name, class, kind, answer, size) };
    };
    let outcome = caller.look_up(move || {
        let mut reply = vec![0; size.max(0) as usize];
        // SAFETY: the pointer and the size are the vector's, and every thread has its own resolver state.
        unsafe { (search(host.as_ptr(), class, kind, reply.as_mut_ptr(), size), *__h_errno_location(), reply) }
    });
    let Some((length, error, reply)) = outcome else { return -1 };
    // SAFETY: both buffers have `size` bytes, and the error number is this thread's own.
    unsafe {
        ptr::copy_nonoverlapping(reply.as_ptr(), answer, reply.len());
        *__h_errno_location() = error;
    }
    length
}

pub unsafe extern "C" fn res_nsearch(
    state: *mut c_void,
    name: *const c_char,
    class: c_int,
    kind: c_int,
    answer: *mut u8,
    size: c_int,
) -> c_int {
    // SAFETY: the caller's own arguments, and the signature of resolv.h.
    unsafe {
        if ParkableCall::find().is_none() {
            let search = std::mem::transmute::<*mut c_void, SearchWith>;
            let call = |function| search(function)(state, name, class, kind, answer, size);
            return resolver(c"res_nsearch", c"__res_nsearch").map_or(-1, call);
        }
        let length = res_search(name, class, kind, answer, size);
        sys::ap_set_resolver_error(state, *__h_errno_location());
        length
    }
}
