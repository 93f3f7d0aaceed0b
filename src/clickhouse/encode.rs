//! Writing PHP values as `RowBinary`. A value that does not fit its column is refused, never cut or wrapped.

use std::{
    collections::HashMap,
    net::{IpAddr, Ipv4Addr},
    ops::RangeInclusive,
};

use clickhouse_types::put_leb128;

use super::{
    decode::Wide,
    moment::Moment,
    types::{Type, decimal_bytes},
};
use crate::zend::{Value, engine};

/// From 1900 to the end of 2299, in days.
const DATE32: RangeInclusive<i64> = -25_567..=120_529;

pub fn put_string(out: &mut Vec<u8>, bytes: &[u8]) {
    put_leb128(&mut *out, bytes.len() as u64);
    out.extend_from_slice(bytes);
}

fn parsed<T: std::str::FromStr>(value: &Value) -> Option<T> {
    str::from_utf8(value.as_bytes()?).ok()?.parse().ok()
}

/// Text with digits that overflows is no infinity.
pub fn float_of(value: &Value) -> Option<f64> {
    let from_text = || {
        parsed(value)
            .filter(|float: &f64| float.is_finite() || !value.text().contains(|digit: char| digit.is_ascii_digit()))
    };
    value.double().or_else(|| value.long().map(|int| int as f64)).or_else(from_text)
}

fn put_small(out: &mut Vec<u8>, number: i128, bytes: usize, signed: bool) -> Option<()> {
    let bits = 8 * bytes.min(15) - usize::from(signed);
    (number < 1 << bits && number >= if signed { -(1 << bits) } else { 0 }).then_some(())?;
    out.extend(number.to_le_bytes().into_iter().chain([if number < 0 { 0xff } else { 0 }; 16]).take(bytes));
    Some(())
}

fn put_wide(out: &mut Vec<u8>, number: Wide, bytes: usize, signed: bool) -> Option<()> {
    let limit = Wide::ONE << (8 * bytes as u32 - u32::from(signed));
    (number < limit && number >= if signed { -limit } else { Wide::ZERO }).then_some(())?;
    out.extend(number.to_bits().digits().iter().flat_map(|digit| digit.to_le_bytes()).take(bytes));
    Some(())
}

/// As PHP prints it, and not with the further digits of its binary form.
fn float_text(float: f64, scale: usize) -> String {
    let shortest = float.to_string();
    if shortest.split_once('.').is_none_or(|(_, fraction)| fraction.len() <= scale) {
        shortest
    } else {
        format!("{float:.scale$}")
    }
}

/// The number in units of its last digit. Only a float is rounded.
pub fn decimal_units(value: &Value, precision: u32, scale: usize) -> Option<Wide> {
    let text = (value.long().map(|int| int.to_string()))
        .or_else(|| value.double().map(|float| float_text(float, scale)))
        .or_else(|| parsed(value))?;
    let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
    let fraction = Some(fraction.trim_end_matches('0'))
        .filter(|fraction| fraction.len() <= scale && text.contains(|digit: char| digit.is_ascii_digit()))?;
    let units: Wide = format!("{whole}{fraction:0<scale$}")
        .parse()
        .ok()
        .filter(|_| fraction.bytes().all(|byte| byte.is_ascii_digit()))?;
    (units.unsigned_abs() < Wide::TEN.pow(precision).unsigned_abs()).then_some(units)
}

/// The names of a row's columns or a tuple's elements, and how many of those there are.
pub struct Places<'a>(HashMap<&'a [u8], usize>, usize);

impl<'a> Places<'a> {
    pub fn new(names: impl Iterator<Item = &'a [u8]>, count: usize) -> Self {
        Self(names.zip(0..).collect(), count)
    }

    /// The elements of an array whose keys are the positions, or else the names. Where nothing has a name, any keys will do.
    pub fn arrange(&self, array: &Value) -> Option<Vec<Value>> {
        (array.is_array() && array.count() == self.1).then_some(())?;
        let by_position = || (0..self.1).map(|index| array.at(index as i64)).collect::<Option<Vec<_>>>();
        let by_name = || {
            let mut values = vec![None; self.1];
            for (key, value) in array.entries() {
                let name = key.long().map_or(key, |number| number.to_string().as_str().into());
                values[*self.0.get(name.as_bytes()?)?] = Some(value);
            }
            values.into_iter().collect()
        };
        by_position().or_else(|| {
            if self.0.is_empty() { Some(array.entries().map(|(_, value)| value).collect()) } else { by_name() }
        })
    }
}

pub fn elements_of(tuple: &Value, count: usize, names: &[Vec<u8>]) -> Option<Vec<Value>> {
    Places::new(names.iter().map(Vec::as_slice), count).arrange(tuple)
}

/// The text of a JSON object, from such text or from what `json_encode()` makes one of.
pub fn json_of(value: &Value) -> Option<Value> {
    const PRESERVE_ZERO_FRACTION: i64 = 1024;
    let text = match value.as_bytes() {
        Some(_) => engine::call_function("json_decode", &[value.clone(), true.into()])?
            .ok()?
            .is_array()
            .then(|| value.clone())?,
        None if value.is_array() && value.count() == 0 => "{}".into(),
        None => engine::call_function("json_encode", &[value.clone(), PRESERVE_ZERO_FRACTION.into()])?.ok()?,
    };
    text.as_bytes()?.trim_ascii_start().starts_with(b"{").then_some(text)
}

/// `None` if the value does not fit. A method of its own may have left an exception pending then. `zone` is the server's.
pub fn put(out: &mut Vec<u8>, kind: &Type, value: &Value, zone: &str) -> Option<()> {
    let float = || float_of(value);
    let moment = |own: &Option<String>| Moment::of(value, own.as_deref().unwrap_or(zone));
    let days = || Moment::of_date(value).map(|moment| moment.days());
    match *kind {
        Type::Int { bytes, signed } => match value.long().or_else(|| value.bool().map(i64::from)) {
            Some(int) => put_small(out, int.into(), bytes, signed)?,
            None => put_wide(out, parsed(value)?, bytes, signed)?,
        },
        Type::Bool => out
            .push(value.bool().or_else(|| value.long().filter(|int| matches!(int, 0 | 1)).map(|int| int == 1))?.into()),
        Type::Float64 => out.extend(float()?.to_le_bytes()),
        Type::Float32 => out
            .extend((float().filter(|float| !float.is_finite() || (*float as f32).is_finite())? as f32).to_le_bytes()),
        Type::Decimal { precision, scale } => {
            put_wide(out, decimal_units(value, precision, scale as usize)?, decimal_bytes(precision), true)?
        }
        // PHP turns a key such as "7" into an integer.
        Type::String if value.is_long() => put_string(out, value.long()?.to_string().as_bytes()),
        Type::String => put_string(out, value.as_bytes()?),
        Type::FixedString(_) | Type::Enum { .. } if value.is_long() => {
            put(out, kind, &value.long()?.to_string().as_str().into(), zone)?
        }
        Type::FixedString(length) => out.extend(
            value
                .as_bytes()
                .filter(|text| text.len() <= length)?
                .iter()
                .copied()
                .chain(std::iter::repeat(0))
                .take(length),
        ),
        Type::Uuid => out.extend(
            <[u64; 2]>::from(parsed::<uuid::Uuid>(value)?.as_u64_pair()).into_iter().flat_map(u64::to_le_bytes),
        ),
        Type::Ipv4 => out.extend(parsed::<Ipv4Addr>(value)?.to_bits().to_le_bytes()),
        Type::Ipv6 => out.extend(match parsed(value)? {
            IpAddr::V4(address) => address.to_ipv6_mapped().octets(),
            IpAddr::V6(address) => address.octets(),
        }),
        Type::Date => put_small(out, days()?.into(), 2, false)?,
        Type::Date32 => put_small(out, days().filter(|days| DATE32.contains(days))?.into(), 4, true)?,
        Type::DateTime(ref own) => put_small(out, moment(own)?.seconds.into(), 4, false)?,
        Type::DateTime64(digits, ref own) => {
            put_small(out, moment(own).filter(|moment| DATE32.contains(&moment.days()))?.ticks(digits), 8, true)?
        }
        Type::Enum { bytes, ref numbers, .. } => {
            put_small(out, (*numbers.get(value.as_bytes()?)?).into(), bytes, true)?
        }
        Type::Json(_) => put_string(out, json_of(value)?.as_bytes()?),
        Type::Nothing | Type::Dynamic => None?,
        Type::Nullable(ref inner) => {
            out.push(value.is_null().into());
            return if value.is_null() { Some(()) } else { put(out, inner, value, zone) };
        }
        Type::Array(ref element) => {
            put_leb128(&mut *out, value.table().map(|_| value.count() as u64)?);
            value.entries().try_for_each(|(_, value)| put(out, element, &value, zone))?;
        }
        Type::Tuple(ref elements, ref names) => elements_of(value, elements.len(), names)?
            .iter()
            .zip(elements)
            .try_for_each(|(value, element)| put(out, element, value, zone))?,
        Type::Map(ref pair) => {
            put_leb128(&mut *out, value.table().map(|_| value.count() as u64)?);
            value.entries().try_for_each(|(key, value)| {
                put(out, &pair[0], &key, zone).and_then(|()| put(out, &pair[1], &value, zone))
            })?;
        }
    }
    Some(())
}
