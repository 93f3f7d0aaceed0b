//! Writing PHP values as `RowBinary`. A value that does not fit its column is refused, never cut or wrapped.

use std::{
    collections::HashMap,
    net::{IpAddr, Ipv4Addr},
    ops::RangeInclusive,
};

use super::{
    infer::{put_dynamic, put_json},
    moment::{Moment, clock_ticks},
    numbers::{decimal_units, float_of, integer_of, parsed, put_int, put_wide},
    types::{Type, decimal_bytes},
    variant::put_variant,
};
use crate::zend::{Array, Value};

/// From 1900 to the end of 2299, in days.
pub const DATE32: RangeInclusive<i64> = -25_567..=120_529;
/// The years 0 to 9999, which a `DateTime64` has on newer servers.
const ALL_YEARS: RangeInclusive<i64> = -719_528..=2_932_896;

#[inline(always)]
pub fn put_length(out: &mut Vec<u8>, length: usize) {
    if length < 0x80 { out.push(length as u8) } else { clickhouse_types::put_leb128(out, length as u64) }
}

#[inline(always)]
pub fn put_string(out: &mut Vec<u8>, bytes: &[u8]) {
    put_length(out, bytes.len());
    out.extend_from_slice(bytes);
}

/// The names of a row's columns or a tuple's elements, and how many of those there are.
pub struct Places<'a>(HashMap<&'a [u8], usize>, usize);

impl<'a> Places<'a> {
    pub fn new(names: impl Iterator<Item = &'a [u8]>, count: usize) -> Self {
        Self(names.zip(0..).collect(), count)
    }

    /// The elements of an array whose keys are the names, or else the positions. Where nothing has a name, any keys will do.
    pub fn arrange(&self, array: &Value) -> Option<Value> {
        (array.is_array() && array.count() == self.1).then_some(())?;
        let by_position = || (0..self.1).map(|index| array.at(index as i64)).collect::<Option<Array>>();
        let by_name = || {
            let mut values = vec![None; self.1];
            for (key, value) in array.entries() {
                values[*self.0.get(text_of_key(key).as_bytes()?)?] = Some(value);
            }
            values.into_iter().collect::<Option<Array>>()
        };
        by_name().or_else(by_position).map(Value::from).or_else(|| self.0.is_empty().then(|| array.clone()))
    }
}

/// PHP turns a key such as "7" into an integer.
#[inline]
pub fn text_of_key(key: Value) -> Value {
    key.long().map_or(key, |number| number.to_string().as_str().into())
}

/// Whether the keys of the array are the positions or the names, in their order.
#[inline(always)]
pub fn is_in_order<'a>(array: &Value, count: usize, names: impl ExactSizeIterator<Item = &'a [u8]>) -> bool {
    let has_names = || names.len() == count && array.begins_with_keys(names);
    array.count() == count && (array.is_list() || has_names())
}

/// An array that has the tuple's elements in their order.
#[inline]
pub fn elements_of(tuple: &Value, count: usize, names: &[Vec<u8>]) -> Option<Value> {
    let names = names.iter().map(Vec::as_slice);
    if is_in_order(tuple, count, names.clone()) {
        Some(tuple.clone())
    } else {
        Places::new(names, count).arrange(tuple)
    }
}

/// `None` if the value does not fit. A method of its own may have left an exception pending then. `zone` is the server's.
#[inline(always)]
pub fn put(out: &mut Vec<u8>, kind: &Type, value: &Value, zone: &str) -> Option<()> {
    match *kind {
        Type::Int { bytes, signed } if value.is_long() => put_int(out, value.long()?, bytes, signed)?,
        Type::String if value.is_string() => put_string(out, value.as_bytes()?),
        Type::Float64 if value.is_double() => out.extend(value.double()?.to_le_bytes()),
        Type::Bool if value.is_bool() => out.push(value.is_true().into()),
        _ => put_other(out, kind, value, zone)?,
    }
    Some(())
}

fn put_other(out: &mut Vec<u8>, kind: &Type, value: &Value, zone: &str) -> Option<()> {
    let moment = |own: &Option<String>| Moment::of(value, own.as_deref().unwrap_or(zone));
    let days = || Moment::of_date(value).map(|moment| moment.days());
    match *kind {
        Type::Int { bytes, signed } => match value.bool() {
            Some(flag) => put_int(out, flag.into(), bytes, signed)?,
            None => put_wide(out, integer_of(value)?, bytes, signed)?,
        },
        Type::Bool => out.push(value.long().filter(|int| matches!(int, 0 | 1))? as u8),
        Type::Float64 => out.extend(float_of(value)?.to_le_bytes()),
        Type::Float32 => {
            let float = float_of(value).filter(|float| !float.is_finite() || (*float as f32).is_finite())?;
            out.extend((float as f32).to_le_bytes());
        }
        Type::Decimal { precision, scale } => {
            put_wide(out, decimal_units(value, precision, scale as usize)?, decimal_bytes(precision), true)?
        }
        Type::String | Type::FixedString(_) | Type::Enum { .. } if value.is_long() => {
            put(out, kind, &text_of_key(value.clone()), zone)?
        }
        Type::FixedString(length) => {
            let end = out.len() + length;
            out.extend_from_slice(value.as_bytes().filter(|text| text.len() <= length)?);
            out.resize(end, 0);
        }
        Type::Uuid => {
            let number = uuid::Uuid::try_parse_ascii(value.as_bytes()?).ok()?.as_u128();
            out.extend(number.rotate_left(64).to_le_bytes());
        }
        Type::Ipv4 => out.extend(parsed::<Ipv4Addr>(value)?.to_bits().to_le_bytes()),
        Type::Ipv6 => out.extend(match parsed(value)? {
            IpAddr::V4(address) => address.to_ipv6_mapped().octets(),
            IpAddr::V6(address) => address.octets(),
        }),
        Type::Date => put_int(out, days()?, 2, false)?,
        Type::Date32 => put_int(out, days().filter(|days| DATE32.contains(days))?, 4, true)?,
        Type::DateTime(ref own) => put_int(out, moment(own)?.seconds, 4, false)?,
        Type::DateTime64(digits, ref own) => {
            let moment = moment(own)?;
            // Only the forms in which a query returns a time may lie outside the years that every server has.
            let years = if value.is_long() || moment.wall_clock.is_some() { DATE32 } else { ALL_YEARS };
            put_int(out, moment.ticks(digits).try_into().ok().filter(|_| years.contains(&moment.days()))?, 8, true)?
        }
        Type::Time => put_int(out, clock_ticks(value, 0)?, 4, true)?,
        Type::Time64(digits) => put_int(out, clock_ticks(value, digits)?, 8, true)?,
        Type::Enum { bytes, ref numbers, .. } => put_int(out, *numbers.get(value.as_bytes()?)?, bytes, true)?,
        Type::Json(ref json) => put_json(out, json, value, zone, 0)?,
        Type::Dynamic => put_dynamic(out, value, zone, None, 0)?,
        Type::Variant(ref kinds) => put_variant(out, kinds, value, zone)?,
        Type::Nothing | Type::String => None?,
        Type::Nullable(ref inner) => {
            out.push(value.is_null().into());
            return if value.is_null() { Some(()) } else { put(out, inner, value, zone) };
        }
        Type::Array(ref element) => {
            put_length(out, value.table().map(|_| value.count())?);
            value.each_value(
                #[inline(always)]
                |value| put(out, element, value, zone),
            )?;
        }
        Type::Tuple(ref elements, ref names) => {
            let mut kinds = elements.iter();
            elements_of(value, elements.len(), names)?.each_value(|value| put(out, kinds.next()?, value, zone))?;
        }
        Type::Map(ref pair) => {
            put_length(out, value.table().map(|_| value.count())?);
            for (key, value) in value.entries() {
                put(out, &pair[0], &key, zone)?;
                put(out, &pair[1], &value, zone)?;
            }
        }
    }
    Some(())
}
