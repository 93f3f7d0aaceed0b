//! `PreciseDateTime`: a `DateTimeImmutable` that carries the three digits beyond the microsecond.

use super::values::IMMUTABLE;
use crate::zend::{
    Args, Class, Result, Thrown, Value, handler,
    wrap::{self, WrappedCall},
};

static PRECISE: Class = Class::named("Async\\ClickHouse\\PreciseDateTime");
/// PHP copies it to each date that it derives from this one.
const DIGITS: &str = "beyondMicrosecond";

pub fn declare() {
    PRECISE.declare_subclass(&IMMUTABLE);
    PRECISE.add_private_int(DIGITS);
    PRECISE.add_method(
        "getNanosecond(): int",
        handler!(|args: Args| Ok(args
            .this()
            .date()
            .map_or(0, |date| date.microseconds * 1000 + digits_of(&args.this())))),
    );
}

/// What sets the fraction of a second sets all nine digits.
pub fn wrap_methods() {
    for name in ["settime", "settimestamp", "setmicrosecond"] {
        wrap::method(&PRECISE, name, &set_fraction);
    }
    wrap::method(&PRECISE, "modify", &modify);
    wrap::method(&PRECISE, "createfrominterface", &copy_digits);
}

fn copy_digits(call: &WrappedCall) -> Result<()> {
    call.proceed();
    if call.result().is_a(&PRECISE) {
        call.result().set_property(&PRECISE, DIGITS, call.args.get(0).map_or(0, digits_of));
    }
    Ok(())
}

fn set_fraction(call: &WrappedCall) -> Result<()> {
    call.proceed();
    call.result().set_property(&PRECISE, DIGITS, 0_i64);
    Ok(())
}

/// A text such as "noon" sets the fraction, and so does the same to a date that is a microsecond later.
fn modify(call: &WrappedCall) -> Result<()> {
    call.proceed();
    let Some(result) = call.result().date() else { return Ok(()) };
    let later = IMMUTABLE
        .call_static("createFromInterface", &[Value::clone(&call.args.this())])?
        .call_method("modify", &["+1 usec".into()])?;
    let other = later.call_method("modify", &[call.args.string(0)?])?.date().ok_or(Thrown)?;
    if other.microseconds == result.microseconds {
        call.result().set_property(&PRECISE, DIGITS, 0_i64);
    }
    Ok(())
}

/// From 0 to 999.
#[inline]
pub fn digits_of(time: &Value) -> i64 {
    let own = || time.property(&PRECISE, DIGITS).long().filter(|digits| (0..1000).contains(digits));
    time.is_a(&PRECISE).then(own).flatten().unwrap_or(0)
}

pub fn with_digits(time: Value, digits: u32) -> Result<Value> {
    let precise = PRECISE.call_static("createFromInterface", &[time])?;
    precise.set_property(&PRECISE, DIGITS, i64::from(digits));
    Ok(precise)
}
