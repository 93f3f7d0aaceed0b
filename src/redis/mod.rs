//! `Pool::redis()`: a pool that lends phpredis objects.

mod config;
mod source;

pub use source::pool_of_clients;
