//! The databases' client libraries, and the check of other extensions' structs. Both `cooperate` and `pdo` build on these.
//!
//! The libraries are found at run time, so the extension loads without them.

#![allow(unsafe_code)]

pub mod headers;
pub mod layout;
pub mod libpq;
pub mod libsqlite;
#[cfg(mysqlnd)]
pub mod mysqlnd;
