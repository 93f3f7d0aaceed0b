//! PHP's side of the values: making them for the decoder.

use super::{
    decode::{Builder, SECONDS_A_DAY},
    precise,
};
use crate::zend::{Array, Class, Result, Slot, Value, request_local};

pub static IMMUTABLE: Class = Class::named("DateTimeImmutable");
static ZONE: Class = Class::named("DateTimeZone");

#[derive(Default)]
pub struct Values {
    /// The last date made, from which the next is derived. Dates often repeat, and they are immutable.
    last: Slot<((i64, u32), Value)>,
}
request_local!(Values);

/// Text without an offset is read in the zone of that name.
pub fn parse_time(text: Value, name: &str) -> Result<Value> {
    let (zone, time) = (ZONE.instantiate()?, IMMUTABLE.instantiate()?);
    zone.call_method("__construct", &[name.into()])?;
    time.call_method("__construct", &[text, zone]).map(|_| time)
}

impl Values {
    pub fn end_request() {
        Self::with_existing(|values| values.last.take());
    }

    fn make_time(&self, seconds: i64, microseconds: u32) -> Result<Value> {
        let base = match self.last.get() {
            Some((moment, last)) if moment == (seconds, microseconds) => return Ok(last),
            Some((_, last)) => last,
            None => parse_time("today".into(), "UTC")?,
        };
        let mut time = base.call_method("settimestamp", &[seconds.into()])?;
        if microseconds > 0 {
            let of_day = seconds.rem_euclid(SECONDS_A_DAY);
            time = time.call_method(
                "settime",
                &[of_day / 3600, of_day / 60 % 60, of_day % 60, microseconds.into()].map(Value::from),
            )?;
        }
        self.last.set(((seconds, microseconds), time.clone()));
        Ok(time)
    }
}

impl Builder for Values {
    type Value = Value;
    type List = Array;

    #[inline]
    fn null(&self) -> Value {
        Value::null()
    }

    #[inline]
    fn bool(&self, value: bool) -> Value {
        value.into()
    }

    #[inline]
    fn int(&self, value: i64) -> Value {
        value.into()
    }

    #[inline]
    fn float(&self, value: f64) -> Value {
        value.into()
    }

    #[inline]
    fn bytes(&self, value: &[u8]) -> Value {
        Value::bytes(value)
    }

    /// A failure stays pending, and is found when the row is complete.
    fn time(&self, seconds: i64, nanoseconds: u32) -> Value {
        let refine = |time| {
            if nanoseconds.is_multiple_of(1000) { Ok(time) } else { precise::with_digits(time, nanoseconds % 1000) }
        };
        self.make_time(seconds, nanoseconds / 1000).and_then(refine).unwrap_or_default()
    }

    fn list(&self, capacity: usize) -> Array {
        Array::with_capacity(capacity)
    }

    fn add(&self, list: &mut Array, key: Option<Value>, value: Value) -> bool {
        let before = list.len();
        match key {
            None => list.push(value),
            Some(key) => list.set(&key, value),
        }
        list.len() > before
    }

    fn finish(&self, list: Array) -> Value {
        list.into()
    }
}
