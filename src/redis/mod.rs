//! `Pool::redis()`: a pool that lends phpredis objects.

mod config;
mod source;

pub use source::pool_of_clients;

use crate::zend::handler;

pub fn function() -> ext_php_rs::builders::FunctionBuilder<'static> {
    let signature = "Async\\Internal\\redisPool(callable $connect, float $timeout): Async\\Pool";
    crate::zend::function(signature, handler!(source::pool_for_bridge))
}
