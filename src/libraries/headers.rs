//! The real structs of the extensions whose headers the build has found. They serve only to check our mirrors.

#![allow(warnings, unsafe_code, clippy::all, clippy::undocumented_unsafe_blocks, unsafe_op_in_unsafe_fn)]

include!(concat!(env!("OUT_DIR"), "/headers.rs"));
