//! Writing values that bring their own type: those of a `Dynamic` column, and those at the paths of a `JSON` one.
//!
//! The type is the one that the server infers from JSON text, unless a query would then return another value. So a string
//! stays one, whatever it looks like, and an array of integers and floats is an `Array(Dynamic)`.

use super::{
    encode::{put, put_length, put_string, text_of_key},
    moment::Moment,
    types::{DEEPEST, JsonType, Type},
};
use crate::zend::{Class, Value, engine};

static PLAIN_OBJECT: Class = Class::named("stdClass");
static SERIALIZABLE: Class = Class::named("JsonSerializable");

fn decode_json(text: Value) -> Option<Value> {
    const BIG_INTEGERS_AS_STRINGS: i64 = 2;
    engine::call_function("json_decode", &[text, false.into(), 512_i64.into(), BIG_INTEGERS_AS_STRINGS.into()])?.ok()
}

/// A copy of an object, in the form that `json_encode()` gives it.
pub fn json_copy(object: &Value) -> Option<Value> {
    decode_json(json_text(object)?)
}

pub fn json_text(value: &Value) -> Option<Value> {
    const PRESERVE_ZERO_FRACTION: i64 = 1024;
    engine::call_function("json_encode", &[value.clone(), PRESERVE_ZERO_FRACTION.into()])?
        .ok()
        .filter(|text| text.is_string())
}

/// In JSON, the only objects left are then those of `stdClass` and times.
#[inline]
fn simplified(value: Value) -> Option<Value> {
    let stays =
        || value.class_ptr() == Some(PLAIN_OBJECT.ptr()) || value.date().is_some() && !value.is_a(&SERIALIZABLE);
    if !value.is_object() || stays() { Some(value) } else { json_copy(&value) }
}

/// The properties of a `stdClass`. A subclass may have a form of its own in JSON.
pub fn plain_members(value: &Value) -> Option<Value> {
    (value.class_ptr() == Some(PLAIN_OBJECT.ptr())).then(|| members(value))?
}

/// Whether JSON text has a number with more digits than a float keeps, which a `Decimal` would lose on its way through one.
pub fn has_long_fraction(text: &[u8], even_in_quotes: bool) -> bool {
    let is_too_long = |word: &[u8]| {
        let number = str::from_utf8(word.trim_ascii())
            .ok()
            .map(|word| if even_in_quotes { word.trim_matches('"') } else { word });
        number.filter(|number| number.contains('.') && !number.contains(['e', 'E'])).is_some_and(|number| {
            number
                .parse::<f64>()
                .is_ok_and(|float| float.to_string() != number.trim_end_matches('0').trim_end_matches('.'))
        })
    };
    text.split(|byte| b":,[]{}".contains(byte)).any(is_too_long)
}

pub fn is_decimal(kind: &Type) -> bool {
    matches!(kind, Type::Decimal { .. })
}

/// Those of a JSON object, as an array.
#[inline]
fn members(value: &Value) -> Option<Value> {
    if value.is_array() {
        return Some(value.clone());
    }
    value.is_a(&PLAIN_OBJECT).then(|| engine::call_function("get_object_vars", std::slice::from_ref(value))?.ok())?
}

#[inline]
fn is_json_object(value: &Value) -> bool {
    if value.is_array() { !value.is_list() } else { value.is_a(&PLAIN_OBJECT) }
}

/// From an array, an object, or the text of a JSON object.
pub fn put_json(out: &mut Vec<u8>, json: &JsonType, value: &Value, zone: &str, depth: usize) -> Option<()> {
    let object = if let Some(text) = value.as_bytes() {
        let loses_digits = json.paths.values().any(|kind| kind.has(is_decimal)) && has_long_fraction(text, false);
        decode_json(value.clone()).filter(|value| value.is_object() && !loses_digits)
    } else {
        simplified(value.clone())
    };
    let start = out.len();
    out.push(0);
    let count = put_paths(out, json, &members(&object?)?, &mut Vec::with_capacity(64), zone, depth)?;
    if count < 0x80 {
        out[start] = count as u8;
    } else {
        let mut length = Vec::new();
        put_length(&mut length, count);
        out.splice(start..=start, length);
    }
    Some(())
}

/// Returns how many it has written. `path` ends with a dot, or is empty.
fn put_paths(
    out: &mut Vec<u8>,
    json: &JsonType,
    object: &Value,
    path: &mut Vec<u8>,
    zone: &str,
    depth: usize,
) -> Option<usize> {
    (depth < DEEPEST).then_some(())?;
    let (mut count, start) = (0, path.len());
    for (key, value) in object.entries() {
        path.truncate(start);
        path.extend_from_slice(text_of_key(key).as_bytes()?);
        let (value, declared) = (simplified(value)?, json.paths.get(path));
        // PHP makes a list of an object whose keys count up from 0.
        let leads_on = |path: &[u8]| {
            json.paths.keys().any(|other| other.strip_prefix(path).is_some_and(|rest| rest.starts_with(b".")))
        };
        if declared.is_none() && (is_json_object(&value) || value.is_array() && leads_on(path)) {
            path.push(b'.');
            count += put_paths(out, json, &members(&value)?, path, zone, depth + 1)?;
        } else if !value.is_null() {
            count += 1;
            put_string(out, path);
            match declared {
                Some(kind) => put(out, kind, &members(&value).unwrap_or(value), zone)?,
                None => put_dynamic(out, &value, zone, Some(json), depth + 1)?,
            }
        }
    }
    Some(count)
}

/// `within` is the type of the JSON object that the value is part of.
#[inline]
pub fn put_dynamic(
    out: &mut Vec<u8>,
    value: &Value,
    zone: &str,
    within: Option<&JsonType>,
    depth: usize,
) -> Option<()> {
    let kind = type_of(value, within, depth)?;
    put_type(out, &kind);
    put_inferred(out, &kind, value, zone, within, depth)
}

/// As `put`, for a type that `type_of` has given.
#[inline]
fn put_inferred(
    out: &mut Vec<u8>,
    kind: &Type,
    value: &Value,
    zone: &str,
    within: Option<&JsonType>,
    depth: usize,
) -> Option<()> {
    let element = |out: &mut Vec<u8>, kind, value: Value| {
        let value = if within.is_some() { simplified(value)? } else { value };
        put_inferred(out, kind, &value, zone, within, depth + 1)
    };
    match kind {
        Type::Nothing => Some(()),
        Type::Dynamic => put_dynamic(out, value, zone, within, depth),
        Type::Json(json) => put_json(out, json, value, zone, depth),
        Type::Array(kind) => {
            put_length(out, value.table().map(|_| value.count())?);
            value.entries().try_for_each(|(_, value)| element(out, kind, value))
        }
        Type::Map(pair) => {
            put_length(out, value.table().map(|_| value.count())?);
            value.entries().try_for_each(|(key, value)| {
                put(out, &pair[0], &key, zone).and_then(|()| element(out, &pair[1], value))
            })
        }
        _ => put(out, kind, value, zone),
    }
}

#[inline]
fn type_of(value: &Value, within: Option<&JsonType>, depth: usize) -> Option<Type> {
    Some(match within {
        _ if value.is_long() => Type::Int { bytes: 8, signed: true },
        _ if value.is_string() => Type::String,
        _ if value.is_bool() => Type::Bool,
        _ if value.is_null() => Type::Nothing,
        _ if value.is_double() => (within.is_none() || value.double()?.is_finite()).then_some(Type::Float64)?,
        _ if depth >= DEEPEST => return None,
        Some(json) if is_json_object(value) => Type::Json(json.for_nested().into()),
        _ if value.is_list() => Type::Array(element_type(value, within, depth + 1)?.into()),
        _ if value.is_array() => Type::Map([Type::String, element_type(value, within, depth + 1)?].into()),
        _ => {
            let time = Moment::of_object(value)?;
            if time.is_date() && u16::try_from(time.days()).is_ok() {
                Type::Date
            } else if time.nanoseconds == 0 && u32::try_from(time.seconds).is_ok() {
                Type::DateTime(None)
            } else {
                let fits = i64::try_from(time.ticks(9)).is_ok();
                Type::DateTime64(if fits { 9 } else { (time.nanoseconds % 100 == 0).then_some(7)? }, None)
            }
        }
    })
}

/// The one type of all the elements, or else `Dynamic`.
fn element_type(array: &Value, within: Option<&JsonType>, depth: usize) -> Option<Type> {
    let (mut common, mut has_null, mut has_empty) = (None, false, false);
    for (_, value) in array.entries() {
        let value = if within.is_some() { simplified(value)? } else { value };
        if value.is_null() || value.is_array() && value.count() == 0 {
            *if value.is_null() { &mut has_null } else { &mut has_empty } = true;
            continue;
        }
        let kind = type_of(&value, within, depth)?;
        if common.as_ref().is_some_and(|common| *common != kind) {
            return Some(Type::Dynamic);
        }
        common = Some(kind);
    }
    let unknown = || Type::Nullable(Type::String.into());
    Some(match common {
        Some(kind @ (Type::Array(_) | Type::Map(_) | Type::Json(_))) if !has_null => kind,
        None if has_empty && !has_null => Type::Array(unknown().into()),
        None if !has_empty => unknown(),
        Some(Type::Array(_) | Type::Map(_) | Type::Json(_)) | None => Type::Dynamic,
        Some(_) if has_empty => Type::Dynamic,
        Some(kind) => Type::Nullable(kind.into()),
    })
}

/// The reverse of `Reader::dynamic_type`, for what `type_of` gives.
#[inline]
fn put_type(out: &mut Vec<u8>, kind: &Type) {
    match kind {
        Type::Int { .. } => out.push(0x0a),
        Type::Float64 => out.push(0x0e),
        Type::Date => out.push(0x0f),
        Type::DateTime(_) => out.push(0x11),
        Type::DateTime64(digits, _) => out.extend([0x13, *digits as u8]),
        Type::String => out.push(0x15),
        Type::Bool => out.push(0x2d),
        Type::Dynamic => out.extend([0x2b, JsonType::default().max_types]),
        Type::Array(inner) | Type::Nullable(inner) => {
            out.push(if matches!(kind, Type::Array(_)) { 0x1e } else { 0x23 });
            put_type(out, inner);
        }
        Type::Map(pair) => {
            out.push(0x27);
            pair.iter().for_each(|kind| put_type(out, kind));
        }
        Type::Json(json) => {
            out.extend([0x30, 0]);
            put_length(out, json.max_paths);
            out.extend([json.max_types, 0, 0, 0]);
        }
        _ => out.push(0x00),
    }
}
