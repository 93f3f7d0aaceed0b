//! `Pool::redis()`: a pool that lends phpredis objects.

#![forbid(unsafe_code)]

mod config;
mod source;

pub use source::pool_of_clients;
