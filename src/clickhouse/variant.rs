//! Choosing the type of a `Variant` that a PHP value is written as.

use std::net::Ipv6Addr;

use super::{
    decode::{clock, decimal},
    encode::{put, text_of_key},
    moment::{Moment, clock_ticks},
    numbers::{decimal_units, parsed},
    types::{DEEPEST, NO_VARIANT, Type},
};
use crate::zend::Value;

/// Takes a type from which a query returns this very value, and a `String` only if there is no other. Without such a type it
/// takes the only one that the value fits.
pub fn put_variant(out: &mut Vec<u8>, kinds: &[Type], value: &Value, zone: &str) -> Option<()> {
    if value.is_null() {
        out.push(NO_VARIANT);
        return Some(());
    }
    let start = out.len();
    let mut attempt = |index: usize| {
        out.truncate(start);
        out.push(index as u8);
        put(out, &kinds[index], value, zone)
    };
    for strings in [false, true] {
        for (index, kind) in kinds.iter().enumerate() {
            if matches!(kind, Type::String) == strings && comes_back(kind, value) && attempt(index).is_some() {
                // A ring and a line have the same points, and another meaning.
                let has_twin = value.is_array() && kinds[index + 1..].contains(kind);
                return (!has_twin).then_some(());
            }
        }
    }
    let fitting: Vec<_> = (0..kinds.len()).filter(|index| attempt(*index).is_some()).collect();
    if let [only] = fitting[..] { attempt(only) } else { None }
}

/// Whether a query returns the value unchanged, provided that it fits the type.
#[inline]
fn comes_back(kind: &Type, value: &Value) -> bool {
    let is = |text: Option<String>| text.is_some_and(|text| value.as_bytes() == Some(text.as_bytes()));
    let has_digits =
        |digits: u32| Moment::of_object(value).is_some_and(|time| time.nanoseconds % 10_u32.pow(9 - digits) == 0);
    let all = |kind| value.entries().all(|(_, element)| comes_back(kind, &element));
    let text = value.as_bytes();
    match *kind {
        Type::Int { .. } => {
            value.is_long()
                || matches!(text, Some([b'1'..=b'9', ..] | [b'-', b'1'..=b'9', ..])) && parsed::<i64>(value).is_none()
        }
        Type::Float32 => value.double().is_some_and(|float| float.is_nan() || f64::from(float as f32) == float),
        Type::Float64 => value.is_double(),
        Type::Bool => value.is_bool(),
        Type::String | Type::Ipv4 | Type::Enum { .. } => text.is_some(),
        Type::FixedString(length) => text.is_some_and(|text| text.len() == length),
        Type::Uuid => text.is_some_and(|text| text.len() == 36 && !text.iter().any(u8::is_ascii_uppercase)),
        Type::Ipv6 => is(parsed::<Ipv6Addr>(value).map(|address| address.to_string())),
        Type::Decimal { precision, scale } => is(text
            .and_then(|_| decimal_units(value, precision, scale as usize))
            .map(|units| decimal(units, scale as usize))),
        Type::Time => is(clock_ticks(value, 0).map(|ticks| clock(ticks, 0))),
        Type::Time64(digits) => is(clock_ticks(value, digits).map(|ticks| clock(ticks, digits))),
        Type::Date | Type::Date32 => Moment::of_object(value).is_some_and(|time| time.is_date()),
        Type::DateTime(_) => has_digits(0),
        Type::DateTime64(digits, _) => has_digits(digits),
        Type::Nullable(ref inner) => value.is_null() || comes_back(inner, value),
        Type::Variant(ref kinds) => value.is_null() || kinds.iter().any(|kind| comes_back(kind, value)),
        Type::Array(ref element) => value.is_list() && all(element),
        Type::Tuple(ref elements, _) => {
            value.is_list() && value.entries().zip(elements).all(|((_, element), kind)| comes_back(kind, &element))
        }
        Type::Map(ref pair) => {
            let is_key = |(key, _): (Value, Value)| match pair[0] {
                Type::String | Type::Enum { .. } => true,
                Type::Bool => key.is_long(),
                Type::Float32 | Type::Float64 => {
                    let text = text_of_key(key);
                    parsed::<f64>(&text)
                        .is_some_and(|float| float.to_string() == text.text() && comes_back(&pair[0], &float.into()))
                }
                Type::Date | Type::Date32 => key.as_bytes().is_some_and(|text| text.len() == "2000-01-01".len()),
                Type::DateTime(_) | Type::DateTime64(..) => {
                    matches!(key.as_bytes(), Some([_, _, _, _, b'-', _, _, b'-', _, _, b' ', .., b'Z']))
                }
                Type::Int { .. } => comes_back(&pair[0], &key),
                ref kind => comes_back(kind, &text_of_key(key)),
            };
            value.is_array() && all(&pair[1]) && value.entries().all(is_key)
        }
        Type::Json(_) => value.is_array() && (!value.is_list() || value.count() == 0) && keeps_its_paths(value, 0),
        Type::Dynamic => true,
        Type::Nothing => false,
    }
}

/// In `JSON`, a dot in a key makes a level, and a null is left out.
fn keeps_its_paths(value: &Value, depth: usize) -> bool {
    depth < DEEPEST
        && value.entries().all(|(key, element)| {
            !key.as_bytes().is_some_and(|key| key.contains(&b'.') || element.is_null())
                && keeps_its_paths(&element, depth + 1)
        })
}
