//! Reading `RowBinaryWithNamesAndTypes`. It knows nothing of PHP: a `Builder` makes the values.

use std::net::{Ipv4Addr, Ipv6Addr};

use super::types::{Type, decimal_bytes};

/// Holds every integer that ClickHouse has.
pub type Wide = bnum::BInt<5>;

pub const SECONDS_A_DAY: i64 = 86_400;

#[derive(Debug, PartialEq)]
pub enum Problem {
    /// More bytes are needed.
    Incomplete,
    Malformed(&'static str),
}

pub type Decoded<T> = Result<T, Problem>;

pub trait Builder {
    type Value;
    type List;

    fn null(&self) -> Self::Value;
    fn bool(&self, value: bool) -> Self::Value;
    fn int(&self, value: i64) -> Self::Value;
    fn float(&self, value: f64) -> Self::Value;
    fn bytes(&self, value: &[u8]) -> Self::Value;
    fn time(&self, seconds: i64, microseconds: u32) -> Self::Value;
    fn list(&self, capacity: usize) -> Self::List;
    /// Without a key, it appends.
    fn add(&self, list: &mut Self::List, key: Option<Self::Value>, value: Self::Value);
    fn finish(&self, list: Self::List) -> Self::Value;
}

pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    #[inline]
    fn take(&mut self, length: usize) -> Decoded<&'a [u8]> {
        self.0.split_off(..length).ok_or(Problem::Incomplete)
    }

    #[inline]
    fn array<const N: usize>(&mut self) -> Decoded<[u8; N]> {
        self.take(N)?.try_into().map_err(|_| Problem::Incomplete)
    }

    /// Every element takes at least a byte, so a length beyond the bytes at hand means that more must come.
    #[inline]
    fn length(&mut self) -> Decoded<usize> {
        let mut length = 0;
        for shift in (0..56).step_by(7) {
            let [byte] = self.array()?;
            length |= usize::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return if length <= self.0.len() { Ok(length) } else { Err(Problem::Incomplete) };
            }
        }
        Err(Problem::Malformed("a length is too long"))
    }

    #[inline]
    fn string(&mut self) -> Decoded<&'a [u8]> {
        self.length().and_then(|length| self.take(length))
    }

    /// The name and the type's name of each column.
    pub fn header(&mut self) -> Decoded<Vec<(&'a [u8], &'a [u8])>> {
        let count = Some(self.length()?).filter(|count| *count > 0).ok_or(Problem::Malformed("it has no columns"))?;
        let names = (0..count).map(|_| self.string()).collect::<Decoded<Vec<_>>>()?;
        names.into_iter().map(|name| Ok((name, self.string()?))).collect()
    }

    #[inline]
    fn small(&mut self, bytes: usize, signed: bool) -> Decoded<i64> {
        Ok(match (bytes, signed) {
            (1, true) => i8::from_le_bytes(self.array()?).into(),
            (1, false) => u8::from_le_bytes(self.array()?).into(),
            (2, true) => i16::from_le_bytes(self.array()?).into(),
            (2, false) => u16::from_le_bytes(self.array()?).into(),
            (4, true) => i32::from_le_bytes(self.array()?).into(),
            (4, false) => u32::from_le_bytes(self.array()?).into(),
            _ => i64::from_le_bytes(self.array()?),
        })
    }

    fn wide(&mut self, bytes: usize, signed: bool) -> Decoded<Wide> {
        let digits = self.take(bytes)?;
        let mut all = [if signed && digits[bytes - 1] >= 0x80 { 0xff } else { 0 }; 40];
        all[..bytes].copy_from_slice(digits);
        Wide::from_le_slice(&all).ok_or(Problem::Malformed("an integer is too wide"))
    }

    #[inline]
    pub fn value<B: Builder>(&mut self, kind: &Type, builder: &B) -> Decoded<B::Value> {
        let text = |text: String| builder.bytes(text.as_bytes());
        Ok(match *kind {
            Type::Int { bytes, signed } if bytes < 8 || bytes == 8 && (signed || self.0.get(7) < Some(&0x80)) => {
                builder.int(self.small(bytes, signed)?)
            }
            Type::Int { bytes, signed } => self
                .wide(bytes, signed)
                .map(|wide| i64::try_from(wide).map_or_else(|_| text(wide.to_string()), |int| builder.int(int)))?,
            Type::String => builder.bytes(self.string()?),
            Type::FixedString(length) => builder.bytes(self.take(length)?),
            Type::Float64 => builder.float(f64::from_le_bytes(self.array()?)),
            Type::Float32 => builder.float(f32::from_le_bytes(self.array()?).into()),
            Type::Bool => builder.bool(self.array()? != [0]),
            Type::Nothing => self.take(1).map(|_| builder.null())?,
            Type::Decimal { precision, scale } => {
                text(decimal(self.wide(decimal_bytes(precision), true)?, scale as usize))
            }
            Type::Uuid => text(
                uuid::Uuid::from_u64_pair(u64::from_le_bytes(self.array()?), u64::from_le_bytes(self.array()?))
                    .to_string(),
            ),
            Type::Ipv4 => text(Ipv4Addr::from(u32::from_le_bytes(self.array()?)).to_string()),
            Type::Ipv6 => text(Ipv6Addr::from(self.array::<16>()?).to_string()),
            Type::Date => builder.time(self.small(2, false)? * SECONDS_A_DAY, 0),
            Type::Date32 => builder.time(self.small(4, true)? * SECONDS_A_DAY, 0),
            Type::DateTime => builder.time(self.small(4, false)?, 0),
            Type::DateTime64(digits) => {
                let (ticks, per_second) = (self.small(8, true)?, 10_i64.pow(digits));
                builder
                    .time(ticks.div_euclid(per_second), (ticks.rem_euclid(per_second) * 1_000_000 / per_second) as u32)
            }
            Type::Enum { bytes, ref names, .. } => builder
                .bytes(names.get(&self.small(bytes, true)?).ok_or(Problem::Malformed("an enum has no such value"))?),
            Type::Nullable(_) | Type::Array(_) | Type::Tuple(_) | Type::Map(_) => self.nested(kind, builder)?,
        })
    }

    fn nested<B: Builder>(&mut self, kind: &Type, builder: &B) -> Decoded<B::Value> {
        let count = match kind {
            Type::Nullable(inner) => {
                return if self.array()? == [0] { self.value(inner, builder) } else { Ok(builder.null()) };
            }
            Type::Tuple(elements) => elements.len(),
            _ => self.length()?,
        };
        let mut list = builder.list(count);
        for index in 0..count {
            let (key, element) = match kind {
                Type::Tuple(elements) => (None, &elements[index]),
                Type::Map(pair) => (Some(self.value(&pair[0], builder)?), &pair[1]),
                Type::Array(element) => (None, &**element),
                _ => (None, kind),
            };
            builder.add(&mut list, key, self.value(element, builder)?);
        }
        Ok(builder.finish(list))
    }
}

fn decimal(units: Wide, scale: usize) -> String {
    let digits = format!("{:0>1$}", units.unsigned_abs().to_string(), scale + 1);
    let (whole, fraction) = digits.split_at(digits.len() - scale);
    format!("{}{whole}{}{fraction}", if units.is_negative() { "-" } else { "" }, if scale > 0 { "." } else { "" })
}
