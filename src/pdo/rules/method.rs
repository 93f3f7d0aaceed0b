//! The methods of PDO, and what those of a single driver do to the session.

use crate::sql::Effects;

#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    Exec,
    Query,
    Prepare,
    Quote,
    Begin,
    Commit,
    RollBack,
    InTransaction,
    LastInsertId,
    GetAttribute,
    SetAttribute,
    ErrorCode,
    ErrorInfo,
}

/// `None` for a method that registers a callback or an extension, which every connection of a pool must get.
pub fn effects_of_driver_method(name: &[u8]) -> Option<Effects> {
    let name = name.to_ascii_lowercase();
    Some(match name.strip_prefix(b"pgsql").or_else(|| name.strip_prefix(b"sqlite")).unwrap_or(&name) {
        b"createfunction" | b"createaggregate" | b"createcollation" | b"loadextension" | b"setauthorizer"
        | b"setnoticecallback" => return None,
        b"getpid" | b"escapeidentifier" => Effects::empty(),
        b"getwarningcount" => Effects::AFTER_RUNS,
        b"getnotify" => Effects::RUNS | Effects::ONLY_LISTENS,
        b"lobopen" => Effects::RUNS,
        b"lobcreate" | b"lobunlink" => Effects::RUNS | Effects::WRITES,
        b"copyfromarray" | b"copyfromfile" => Effects::RUNS | Effects::MAKES_ID | Effects::WRITES,
        b"copytoarray" | b"copytofile" => Effects::RUNS | Effects::MAKES_ID,
        // Such as `openBlob()`, whose stream uses the connection behind our back.
        _ => Effects::UNKNOWN | Effects::LASTING,
    })
}
