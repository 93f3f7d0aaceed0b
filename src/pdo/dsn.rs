//! The little that we need to know about a data source name.

#![forbid(unsafe_code)]

use std::ffi::CString;

use crate::zend::{Value, engine, ini};

#[derive(Clone, Copy, PartialEq)]
pub enum Storage {
    Durable,
    /// An in-memory SQLite database that lasts while any connection to it is open.
    SharedMemory,
    /// A SQLite database of which each connection has its own.
    Private,
}

pub struct Dsn(pub Value);

impl Dsn {
    /// Follows an alias from php.ini, as PDO does.
    pub fn new(given: Value) -> Self {
        let text = given.as_bytes().unwrap_or_default();
        let alias = (!text.contains(&b':'))
            .then(|| ini::configured(&CString::new([b"pdo.dsn.", text].concat()).ok()?))
            .flatten();
        let dsn = Self(alias.unwrap_or(given));
        dsn.anchored().map_or(dsn, Self)
    }

    /// A pool connects later too, so a relative SQLite path must not follow `chdir()`.
    fn anchored(&self) -> Option<Value> {
        let (_, name) =
            self.split().filter(|(driver, _)| *driver == b"sqlite" && self.storage() == Storage::Durable)?;
        let (scheme, path) = name.split_at(if name.starts_with(b"file:") { 5 } else { 0 });
        let folder = (!path.starts_with(b"/")).then(|| engine::call_function("getcwd", &[]))??.ok()?;
        let escape = |byte: &u8| match byte {
            b'%' | b'?' | b'#' if !scheme.is_empty() => format!("%{byte:02X}").into_bytes(),
            _ => vec![*byte],
        };
        let folder: Vec<u8> = folder.as_bytes()?.iter().flat_map(escape).collect();
        Some(Value::bytes(&[b"sqlite:", scheme, folder.strip_suffix(b"/").unwrap_or(&folder), b"/", path].concat()))
    }

    /// The driver's name and the rest.
    pub fn split(&self) -> Option<(&[u8], &[u8])> {
        let text = self.0.as_bytes()?;
        text.iter().position(|byte| *byte == b':').map(|colon| (&text[..colon], &text[colon + 1..]))
    }

    pub fn storage(&self) -> Storage {
        let Some((b"sqlite", name)) = self.split() else { return Storage::Durable };
        let name = String::from_utf8_lossy(name);
        let (path, query) =
            name.strip_prefix("file:").map_or((&*name, ""), |uri| uri.split_once('?').unwrap_or((uri, "")));
        let has = |parameter| query.split(['&', '#']).any(|given| given == parameter);
        match (has("vfs=memdb"), path == ":memory:" || has("mode=memory")) {
            _ if path.is_empty() => Storage::Private,
            (_, true) if has("cache=shared") => Storage::SharedMemory,
            (true, false) if path.starts_with('/') || has("cache=shared") => Storage::SharedMemory,
            (false, false) => Storage::Durable,
            _ => Storage::Private,
        }
    }
}

/// Whether a value is a DSN that carries a password, which must stay out of stack traces.
pub fn holds_password(value: &Value) -> bool {
    let text = value.text().to_ascii_lowercase();
    text.contains(':') && (text.contains("password") || text.contains("://") && text.contains('@'))
}
