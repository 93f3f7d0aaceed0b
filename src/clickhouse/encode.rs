//! Writing PHP values as `RowBinary`. A value that does not fit its column is refused, never cut or wrapped.

use std::{
    net::{IpAddr, Ipv4Addr},
    ops::RangeInclusive,
};

use clickhouse_types::put_leb128;

use super::{
    decode::Wide,
    types::{Type, decimal_bytes},
    values::Moment,
};
use crate::zend::Value;

/// From 1900 to the end of 2299, in days.
const DATE32: RangeInclusive<i64> = -25_567..=120_529;

pub fn put_string(out: &mut Vec<u8>, bytes: &[u8]) {
    put_leb128(&mut *out, bytes.len() as u64);
    out.extend_from_slice(bytes);
}

fn parsed<T: std::str::FromStr>(value: &Value) -> Option<T> {
    str::from_utf8(value.as_bytes()?).ok()?.parse().ok()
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

/// The number in units of its last digit. Only a float is rounded.
fn decimal_units(value: &Value, precision: u32, scale: usize) -> Option<Wide> {
    let text = (value.long().map(|int| int.to_string()))
        .or_else(|| value.double().map(|float| format!("{float:.scale$}")))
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

/// `None` if the value does not fit. A date's own method may have left an exception pending then.
pub fn put(out: &mut Vec<u8>, kind: &Type, value: &Value) -> Option<()> {
    let float = || value.double().or_else(|| value.long().map(|int| int as f64)).or_else(|| parsed(value));
    let moment = || Moment::of(value).ok()?;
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
            put(out, kind, &value.long()?.to_string().as_str().into())?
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
        Type::Date => put_small(out, moment()?.days().into(), 2, false)?,
        Type::Date32 => put_small(out, Some(moment()?.days()).filter(|days| DATE32.contains(days))?.into(), 4, true)?,
        Type::DateTime => put_small(out, moment()?.seconds.into(), 4, false)?,
        Type::DateTime64(digits) => {
            put_small(out, moment().filter(|moment| DATE32.contains(&moment.days()))?.ticks(digits), 8, true)?
        }
        Type::Enum { bytes, ref numbers, .. } => {
            put_small(out, (*numbers.get(value.as_bytes()?)?).into(), bytes, true)?
        }
        Type::Nothing => None?,
        Type::Nullable(ref inner) => {
            out.push(value.is_null().into());
            return if value.is_null() { Some(()) } else { put(out, inner, value) };
        }
        Type::Array(ref element) => {
            put_leb128(&mut *out, value.table().map(|_| value.count() as u64)?);
            value.entries().try_for_each(|(_, value)| put(out, element, &value))?;
        }
        Type::Tuple(ref elements) => {
            (value.count() == elements.len()).then_some(())?;
            value.entries().zip(elements).try_for_each(|((_, value), element)| put(out, element, &value))?;
        }
        Type::Map(ref pair) => {
            put_leb128(&mut *out, value.table().map(|_| value.count() as u64)?);
            value
                .entries()
                .try_for_each(|(key, value)| put(out, &pair[0], &key).and_then(|()| put(out, &pair[1], &value)))?;
        }
    }
    Some(())
}
