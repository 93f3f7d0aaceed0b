//! Opening, closing and freeing links.

use once_cell::sync::OnceCell;

use super::{
    calls::{DefaultLink, PgClient, forget_default_link},
    links::{self, CONNECTION},
};
use crate::cooperate::{
    call::{Waits, pass_on},
    client::{Act, Client, OnClient, close_in_turn, drop_in_turn, in_turn, is_idle},
    persistent, session,
};
use crate::zend::{
    Result, Value, engine, sys,
    wrap::{WrappedCall, Wrapper},
};

/// `pg_connect()` and `pg_pconnect()`, which set the default connection.
pub fn connect(call: &WrappedCall) -> Result<()> {
    let outcome =
        if call.args.function_name() == b"pg_connect" { Waits::SEVERING.run(call) } else { connect_persistently(call) };
    let link = call.result();
    if link.is_a(&CONNECTION) {
        if links::note_opened(&link) {
            HANDLERS.get_or_init(take_over_handlers);
        }
        DefaultLink::with(|default| default.0.set(link));
    }
    outcome
}

/// A new connection is shared from the moment that it starts to connect, so this never yields. One that exists is reset, which
/// needs its turn, and is freed if it cannot be revived.
fn connect_persistently(call: &WrappedCall) -> Result<()> {
    const FORCE_NEW: i64 = 2;
    if call.args.count() == 0 {
        return pass_on(call);
    }
    let (settings, flags) = (call.args.string(0)?, call.args.given(1).map(|_| call.args.int(1)).transpose()?);
    let suffix = format!("_{}", flags.unwrap_or_default() & !FORCE_NEW);
    let name = [b"pgsql", settings.as_bytes().unwrap_or_default(), suffix.as_bytes()].concat();
    let connect = || {
        let existing = persistent::find(&name);
        call.proceed();
        if let Some(gone) = existing.filter(|_| persistent::find(&name) != existing && !links::LAYOUT.differs()) {
            links::note_gone(gone);
        }
        Ok(())
    };
    match persistent::find(&name).filter(|_| !is_idle()) {
        Some(connection) => in_turn::<PgClient>(&connection.into(), connect),
        None => connect(),
    }
}

pub fn close(call: &WrappedCall) -> Result<()> {
    if call.args.given(0).is_some_and(|given| !given.is_a(&CONNECTION)) {
        return pass_on(call);
    }
    let link = PgClient::handle(call);
    let outcome = match link.clone().filter(links::is_shared) {
        // It only gives up its reference to the default link.
        Some(_) if call.args.given(0).is_none() => pass_on(call),
        Some(link) => close_in_turn(PgClient, call, link, |link| {
            engine::call_function("pg_close", std::slice::from_ref(link)).unwrap_or_else(|| Ok(Value::null()))
        }),
        None => OnClient(Act::Close, PgClient).run(call),
    };
    links::note_closed();
    let is_put_off = call.args.given(0).is_some_and(links::is_shared);
    if !is_put_off
        && DefaultLink::with_existing(|default| default.0.peek(Value::address))
            == Some(link.as_ref().map(Value::address))
    {
        forget_default_link();
    }
    outcome
}

/// The extension's own.
static HANDLERS: OnceCell<(sys::zend_object_dtor_obj_t, sys::zend_object_free_obj_t)> = OnceCell::new();

fn take_over_handlers() -> (sys::zend_object_dtor_obj_t, sys::zend_object_free_obj_t) {
    // SAFETY: the extension's table is writable, and both functions suit its class.
    unsafe {
        CONNECTION.swap_handlers(|handlers| (handlers.dtor_obj.replace(destruct), handlers.free_obj.replace(free)))
    }
    .unwrap_or_default()
}

/// Freeing a link throws away the replies that its connection has to come, which may be another task's.
unsafe extern "C" fn destruct(object: *mut sys::zend_object) {
    // SAFETY: the engine passes a live object, and a destructor may keep it alive.
    let link = unsafe {
        if let Some(original) = HANDLERS.wait().0 {
            original(object);
        }
        Value::share_object(object)
    };
    drop_in_turn::<PgClient>(link);
}

unsafe extern "C" fn free(object: *mut sys::zend_object) {
    session::forget(object as usize);
    if let Some(original) = HANDLERS.wait().1 {
        // SAFETY: the engine is freeing the object. Its memory stays until this returns.
        unsafe { original(object) };
    }
    links::note_closed();
}
