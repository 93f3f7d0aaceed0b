//! The classes and functions of the `Async` namespace.

pub mod pool;
pub mod sync;
pub mod tasks;

use crate::pool::{NEVER, Nanos, SECOND};
use crate::runtime::Runtime;
use crate::zend::{Args, Callable, Class, Result, Value};

pub static COUNTABLE: Class = Class::named("Countable");

/// Seconds as nanoseconds, rounded up. `None` for a negative number and for NaN.
#[inline]
pub fn nanos(seconds: f64) -> Option<Nanos> {
    // The cast saturates, so INF becomes `NEVER`.
    (seconds >= 0.0).then(|| (seconds * SECOND as f64).ceil() as Nanos)
}

#[inline]
fn duration(args: Args, position: usize) -> Result<Nanos> {
    nanos(args.float(position)?).ok_or_else(|| args.value_error(position, "must be greater than or equal to 0"))
}

/// A duration for which 0 means "off".
fn duration_or_off(args: Args, position: usize) -> Result<Nanos> {
    duration(args, position).map(|duration| if duration == 0 { NEVER } else { duration })
}

/// An integer of at least `LEAST`.
pub fn count<const LEAST: i64>(args: Args, position: usize) -> Result<usize> {
    let count = Some(args.int(position)?).filter(|count| *count >= LEAST);
    count
        .map(|count| count as usize)
        .ok_or_else(|| args.value_error(position, &format!("must be greater than or equal to {LEAST}")))
}

/// The body of a scope, if the stack has room for one more.
fn scope_body(args: Args, position: usize) -> Result<Callable> {
    let body = args.callable(position)?;
    Runtime::get().check_stack().map(|()| body)
}

pub fn iterable(args: Args, position: usize) -> Result<Value> {
    static TRAVERSABLE: Class = Class::named("Traversable");
    let input = args.value(position);
    if input.is_array() || input.is_a(&TRAVERSABLE) {
        Ok(input.clone())
    } else {
        Err(args.type_error(position, "Traversable|array"))
    }
}
