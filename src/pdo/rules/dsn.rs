//! The little that we need to know about a data source name.

pub const PRIVATE_STORAGE: &str = "Each connection of a pool would have its own copy of an in-memory or temporary SQLite database. \
    Use a file, or sqlite:file:/name?vfs=memdb";

#[derive(Clone, Copy, PartialEq)]
pub enum Storage {
    Durable,
    /// An in-memory SQLite database that lasts while any connection to it is open.
    SharedMemory,
    /// A SQLite database of which each connection has its own.
    Private,
}

/// The driver's name and the rest.
pub fn split(dsn: &[u8]) -> Option<(&[u8], &[u8])> {
    dsn.iter().position(|byte| *byte == b':').map(|colon| (&dsn[..colon], &dsn[colon + 1..]))
}

pub fn storage(dsn: &[u8]) -> Storage {
    let Some((b"sqlite", name)) = split(dsn) else { return Storage::Durable };
    let name = String::from_utf8_lossy(name);
    let (path, query) = name.strip_prefix("file:").map_or((&*name, ""), |uri| uri.split_once('?').unwrap_or((uri, "")));
    let has = |parameter| query.split(['&', '#']).any(|given| given == parameter);
    match (has("vfs=memdb"), path == ":memory:" || has("mode=memory")) {
        _ if path.is_empty() => Storage::Private,
        (_, true) if has("cache=shared") => Storage::SharedMemory,
        (true, false) if path.starts_with('/') || has("cache=shared") => Storage::SharedMemory,
        (false, false) => Storage::Durable,
        _ => Storage::Private,
    }
}

/// Makes a relative SQLite path absolute, because a pool connects later too and must not follow `chdir()`.
pub fn anchored(dsn: &[u8], folder: impl FnOnce() -> Option<Vec<u8>>) -> Option<Vec<u8>> {
    let (_, name) = split(dsn).filter(|(driver, _)| *driver == b"sqlite" && storage(dsn) == Storage::Durable)?;
    let (scheme, path) = name.split_at(if name.starts_with(b"file:") { 5 } else { 0 });
    let escape = |byte: u8| match byte {
        b'%' | b'?' | b'#' if !scheme.is_empty() => format!("%{byte:02X}").into_bytes(),
        _ => vec![byte],
    };
    let folder: Vec<u8> = (!path.starts_with(b"/")).then(folder)??.into_iter().flat_map(escape).collect();
    Some([b"sqlite:", scheme, folder.strip_suffix(b"/").unwrap_or(&folder), b"/", path].concat())
}

/// Whether a text is a data source name that carries a password, which must stay out of stack traces.
pub fn holds_password(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    text.contains(':') && (text.contains("password") || text.contains("://") && text.contains('@'))
}
