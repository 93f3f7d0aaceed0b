//! The extension's section of `phpinfo()` and `php --ri`.

#![allow(unsafe_code)]

use std::ffi::CString;

use ext_php_rs::zend::ModuleEntry;

use crate::cooperate::imports::Library;
use crate::zend::{engine, ini, sys};

/// What may yield, the extension that it needs, and the library in which it waits.
const CLIENTS: [(&str, &str, Library); 9] = [
    ("pdo_pgsql", "pdo_pgsql", Library::Libpq),
    ("pdo_mysql", "pdo_mysql", Library::Php),
    ("pdo_sqlite lock waits", "pdo_sqlite", Library::Sqlite),
    ("pgsql", "pgsql", Library::Libpq),
    ("mysqli", "mysqli", Library::Php),
    ("redis", "redis", Library::Php),
    ("curl", "curl", Library::Curl),
    ("socket streams and sleep", "standard", Library::Php),
    ("name lookups", "standard", Library::Php),
];

fn status(extension: &str, library: Library) -> String {
    if engine::find_module(extension).is_none() {
        "not loaded".into()
    } else if extension.contains("mysql") && (cfg!(not(mysqlnd)) || !engine::depends_on(extension, c"mysqlnd")) {
        "blocks (async_pool or the driver was built without mysqlnd)".into()
    } else if !ini::yields() {
        "blocks (async_pool.yield is off)".into()
    } else {
        library.problem().map_or_else(|| "yields".into(), |problem| format!("blocks ({problem})"))
    }
}

pub extern "C" fn print(module: *mut ModuleEntry) {
    let clickhouse = if cfg!(feature = "clickhouse") { "enabled" } else { "not built in" };
    let head = [("Version", env!("CARGO_PKG_VERSION").into()), ("ClickHouse client", clickhouse.into())];
    let rows = head.into_iter().chain(CLIENTS.map(|(name, extension, library)| (name, status(extension, library))));
    let rows = rows.chain(crate::pdo::kept_counters().map(|(name, count)| (name, count.to_string())));
    let text = |text: &str| CString::new(text).unwrap_or_default();
    // SAFETY: the engine passes our module, and each row has the two C strings that it announces.
    unsafe {
        sys::php_info_print_table_start();
        for (name, value) in rows {
            sys::php_info_print_table_row(2, text(name).as_ptr(), text(&value).as_ptr());
        }
        sys::php_info_print_table_end();
        sys::display_ini_entries(module);
    }
}
