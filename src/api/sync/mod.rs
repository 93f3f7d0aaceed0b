//! The classes through which tasks pass values and take turns. All of them wait in a `WaitQueue`.

mod channel;
mod deferred;
mod mutex;
mod once;
mod outcome;
mod select;
mod semaphore;

use ext_php_rs::builders::FunctionBuilder;

use crate::zend::{function, handler};

pub fn declare() {
    channel::declare();
    select::declare();
    semaphore::declare();
    mutex::declare();
    once::declare();
    deferred::declare();
}

pub fn functions() -> [FunctionBuilder<'static>; 4] {
    [
        function("Async\\channel(int $capacity = 0): Async\\Channel", handler!(channel::create)),
        function("Async\\select(array $cases): Async\\Selected", handler!(select::whenever)),
        function("Async\\selectNow(array $cases): ?Async\\Selected", handler!(select::at_once)),
        function("Async\\selectWithin(float $seconds, array $cases): ?Async\\Selected", handler!(select::within)),
    ]
}
