//! Replacing the libc imports of PHP and of the client libraries.

#![allow(unsafe_code)]

use std::{
    ffi::{CStr, c_void},
    io,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use once_cell::sync::OnceCell;

use super::{blocking, children, elf::LoadedObject, lookup, pipes, waits};
use crate::runtime::Runtime;
use crate::zend::{engine, ini, mistakes, symbol};

/// A part of the process whose waits can yield.
#[derive(Clone, Copy, PartialEq)]
pub enum Library {
    Php,
    Libpq,
    Sqlite,
    Curl,
}

impl Library {
    const ALL: [Self; 4] = [Self::Php, Self::Libpq, Self::Sqlite, Self::Curl];

    /// A function by which to find it, wherever it is linked, and the imports of which it must have one.
    fn changes(self) -> (&'static CStr, &'static [&'static str]) {
        match self {
            Self::Php => (c"php_network_connect_socket", &["poll"]),
            Self::Libpq => (c"PQexec", &["poll"]),
            Self::Sqlite => (c"sqlite3_step", &["usleep", "nanosleep"]),
            Self::Curl => (c"curl_easy_perform", &["poll"]),
        }
    }

    /// Why its waits block, if they do. Installs the hooks.
    pub fn problem(self) -> Option<&'static str> {
        PROBLEMS.get_or_init(install)[self as usize].as_deref()
    }
}

/// Extensions with waits of their own, when they are shared objects.
const EXTENSIONS: [&str; 7] = ["mysqlnd", "openssl", "pdo_pgsql", "pgsql", "redis", "curl", "sockets"];

static PROBLEMS: OnceCell<[Option<String>; 4]> = OnceCell::new();
static CHECKED: AtomicBool = AtomicBool::new(false);

/// Installs the hooks when a task first needs them, and warns once if some cannot be installed.
#[inline]
pub(super) fn ensure() {
    if !CHECKED.load(Relaxed) && Runtime::is_in_use() && ini::yields() {
        CHECKED.store(true, Relaxed);
        for problem in Library::ALL.iter().filter_map(|library| library.problem()) {
            mistakes::warn_aside(&format!("async_pool: {problem}, so its calls block every task"));
        }
    }
}

fn replacements() -> [(&'static str, *const c_void); 17] {
    [
        ("poll", waits::poll as _),
        ("select", waits::select as _),
        ("send", waits::send as _),
        ("sendto", waits::sendto as _),
        ("recv", waits::recv as _),
        ("recvfrom", waits::recvfrom as _),
        ("connect", waits::connect as _),
        ("close", waits::close as _),
        ("sleep", waits::sleep as _),
        ("usleep", waits::usleep as _),
        ("nanosleep", waits::nanosleep as _),
        ("getaddrinfo", lookup::getaddrinfo as _),
        ("gethostbyname_r", lookup::gethostbyname_r as _),
        ("getnameinfo", lookup::getnameinfo as _),
        ("res_nsearch", lookup::res_nsearch as _),
        // Its name before glibc 2.34.
        ("__res_nsearch", lookup::res_nsearch as _),
        ("res_search", lookup::res_search as _),
    ]
}

/// For PHP's own code only. The client libraries use these for purposes of their own.
fn replacements_in_php() -> [(&'static str, *const c_void); 10] {
    [
        ("read", pipes::read as _),
        ("write", pipes::write as _),
        ("flock", pipes::flock as _),
        ("popen", children::popen as _),
        ("pclose", children::pclose as _),
        ("waitpid", children::waitpid as _),
        ("accept", blocking::accept as _),
        ("accept4", blocking::accept4 as _),
        ("recvmsg", blocking::recvmsg as _),
        ("sendmsg", blocking::sendmsg as _),
    ]
}

fn install() -> [Option<String>; 4] {
    for name in EXTENSIONS {
        let Some(module) = engine::find_module(name).filter(|module| !module.handle.is_null()) else { continue };
        if let Some(object) = LoadedObject::containing(module.name.cast()) {
            drop(replace(&object, name == "sockets"));
        }
    }
    Library::ALL.map(|library| {
        let (mark, needed) = library.changes();
        let object = LoadedObject::containing(symbol::find(mark)?)?;
        let name = if object.path.is_empty() { "PHP" } else { &object.path };
        match replace(&object, library == Library::Php) {
            Ok(replaced) if needed.iter().any(|import| replaced.contains(import)) => None,
            Ok(_) => Some(format!("{name} does not import {}()", needed[0])),
            Err(error) => Some(format!("cannot hook {name} ({error})")),
        }
    })
}

/// Returns the imports that the object has.
fn replace(object: &LoadedObject, is_php: bool) -> io::Result<Vec<&'static str>> {
    let all: Vec<_> = replacements().into_iter().chain(replacements_in_php().into_iter().filter(|_| is_php)).collect();
    let replaced = object.imports().filter_map(|(import, slot)| {
        let &(name, function) = all.iter().find(|(name, _)| name.as_bytes() == import.to_bytes())?;
        // SAFETY: each replacement has the signature of the function that it replaces, and stays mapped for good.
        Some(unsafe { object.replace(slot, function) }.map(|()| name))
    });
    replaced.collect()
}
