//! The persistent connections that mysqli keeps for the next `p:` link.
//!
//! A statement or a result can outlive its link, and goes on using the connection. Handing that to a new link would log in
//! again in the middle of another task's call.

use std::{ffi::c_void, slice};

use crate::cooperate::persistent;
use crate::zend::{Shared, sys};

/// A connection that is off its stack until this is dropped, after a fatal error too.
struct Withheld {
    stack: *mut sys::zend_ptr_stack,
    client: *mut c_void,
}

impl Drop for Withheld {
    fn drop(&mut self) {
        // SAFETY: the stack and the connection are persistent, so both outlive the sweep.
        unsafe { sys::ap_push_pointer(self.stack.cast(), self.client) }
    }
}

/// Runs a connect, which may take only the connections that nothing refers to.
pub fn without_those_in_use<T>(connect: impl FnOnce() -> T) -> T {
    let mut withheld = Vec::new();
    for stack in persistent::of_kind(c"MySqli persistent connection").map(<*mut c_void>::cast::<sys::zend_ptr_stack>) {
        // SAFETY: `mysqli_plist_entry` is a stack of mysqlnd's clients and nothing else, and `top` of them are filled.
        unsafe {
            for index in (0..(*stack).top as usize).rev() {
                let clients = slice::from_raw_parts_mut((*stack).elements, (*stack).top as usize);
                let client = clients[index];
                if (*(*client.cast::<sys::MYSQLND>()).data).refcount > 1 {
                    clients[index..].rotate_left(1);
                    (*stack).top -= 1;
                    (*stack).top_element = (*stack).top_element.sub(1);
                    withheld.push(Shared::new(Withheld { stack, client }));
                }
            }
        }
    }
    let result = connect();
    drop(withheld);
    result
}
