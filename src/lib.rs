//! async_pool: a coroutine-aware resource pool and concurrent PDO for stock PHP.
//!
//! This file is the module entry. Each folder imports only from those before it in this order: `pool`, `turn`, `sql`, `zend`,
//! `libraries`, `runtime`, `globals`, `cooperate`, `api`, `pdo`, `redis`, `clickhouse`.

mod api;
#[cfg(feature = "clickhouse")]
mod clickhouse;
mod cooperate;
mod globals;
mod info;
mod libraries;
mod lifecycle;
mod pdo;
mod pool;
mod redis;
mod runtime;
mod sql;
mod turn;
mod zend;

use std::{cell::Cell, ffi::c_int, ptr};

use ext_php_rs::{builders::ModuleBuilder, zend::ModuleEntry};
use zend::sys;

const SUCCESS: c_int = 0;
const FAILURE: c_int = -1;

thread_local! {
    static NEXT_AFTER_STARTUP: Cell<Option<unsafe extern "C" fn() -> sys::zend_result>> = const { Cell::new(None) };
}

#[allow(unsafe_code)]
#[unsafe(no_mangle)]
extern "C" fn get_module() -> *mut ModuleEntry {
    const OPTIONAL: u8 = 3;
    let builder = ModuleBuilder::new("async_pool", env!("CARGO_PKG_VERSION"))
        .startup_function(start_module)
        .shutdown_function(end_module)
        .request_startup_function(start_request)
        .request_shutdown_function(end_request)
        .post_deactivate_function(after_request)
        .info_function(info::print);
    let builder = api::tasks::functions()
        .chain(api::sync::functions())
        .chain([redis::function()])
        .fold(builder, ModuleBuilder::function);
    let Ok((mut entry, _, allocations)): Result<(ModuleEntry, _, _), _> = builder.try_into() else {
        return ptr::null_mut();
    };
    std::mem::forget(allocations);
    // If they are loaded, these start before us and end after us, because we add to their classes and use their links.
    let names =
        [c"standard", c"spl", c"pdo", c"pdo_mysql", c"pdo_pgsql", c"pdo_sqlite", c"pgsql"].map(|name| name.as_ptr());
    let dependency = |name| sys::zend_module_dep { name, rel: ptr::null(), version: ptr::null(), type_: OPTIONAL };
    entry.deps = Vec::leak(names.into_iter().chain([ptr::null()]).map(dependency).collect()).as_ptr().cast();
    Box::leak(Box::new(entry))
}

#[allow(unsafe_code)]
extern "C" fn start_module(kind: c_int, module: c_int) -> c_int {
    if kind != sys::MODULE_PERSISTENT as c_int {
        zend::exception::warn("async_pool must be loaded in php.ini or with -d extension=, not with dl()");
        return FAILURE;
    }
    if !zend::wrap::start() {
        zend::exception::warn(
            "async_pool cannot start: other extensions have taken all of the engine's reserved slots",
        );
        return FAILURE;
    }
    zend::ini::register(module);
    runtime::declare();
    globals::declare();
    api::tasks::declare();
    api::sync::declare();
    api::pool::declare(zend::handler!(pdo::pool_of_connections), zend::handler!(redis::pool_of_clients));
    pdo::declare();
    #[cfg(feature = "clickhouse")]
    clickhouse::declare();
    lifecycle::start_module();
    // SAFETY: this is start-up, when there is one thread.
    NEXT_AFTER_STARTUP.set(unsafe { ptr::replace(&raw mut sys::zend_post_startup_cb, Some(after_startup)) });
    SUCCESS
}

/// Every module has started, so every function and class to be wrapped exists.
#[allow(unsafe_code)]
extern "C" fn after_startup() -> sys::zend_result {
    globals::wrap_all();
    cooperate::wrap_all();
    pdo::wrap_all();
    #[cfg(feature = "clickhouse")]
    clickhouse::wrap_all();
    lifecycle::wrap_all();
    // SAFETY: it is the callback that ours replaced.
    NEXT_AFTER_STARTUP.take().map_or(SUCCESS, |next| unsafe { next() })
}

#[allow(unsafe_code)]
extern "C" fn end_module(_: c_int, module: c_int) -> c_int {
    // SAFETY: this is the module's shutdown.
    unsafe { sys::zend_unregister_ini_entries(module) };
    SUCCESS
}

extern "C" fn start_request(_: c_int, _: c_int) -> c_int {
    globals::listen_to_loads();
    lifecycle::start_request();
    SUCCESS
}

extern "C" fn end_request(_: c_int, _: c_int) -> c_int {
    lifecycle::end_request();
    SUCCESS
}

#[allow(unsafe_code)]
extern "C" fn after_request() -> c_int {
    // SAFETY: the engine has shut the executor down, so no PHP code runs again in this request.
    unsafe { zend::sweep() };
    SUCCESS
}
