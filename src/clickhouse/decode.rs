//! Reading the values of `RowBinaryWithNamesAndTypes`. It knows nothing of PHP: a `Builder` makes the values.

use std::{
    collections::BTreeMap,
    net::{Ipv4Addr, Ipv6Addr},
};

use super::{
    reader::{Decoded, Problem, Reader},
    types::{DEEPEST, NO_VARIANT, Type, decimal_bytes},
};

/// Holds every integer that ClickHouse has.
pub type Wide = bnum::BInt<5>;

pub const SECONDS_A_DAY: i64 = 86_400;

pub trait Builder {
    type Value;
    type List;

    fn null(&self) -> Self::Value;
    fn bool(&self, value: bool) -> Self::Value;
    fn int(&self, value: i64) -> Self::Value;
    fn float(&self, value: f64) -> Self::Value;
    fn bytes(&self, value: &[u8]) -> Self::Value;
    fn time(&self, seconds: i64, nanoseconds: u32) -> Self::Value;
    fn list(&self, capacity: usize) -> Self::List;
    /// Without a key, it appends. A key is an integer or a string. False if the list had that key already.
    fn add(&self, list: &mut Self::List, key: Option<Self::Value>, value: Self::Value) -> bool;
    fn finish(&self, list: Self::List) -> Self::Value;
}

impl Reader<'_> {
    #[inline]
    pub fn small(&mut self, bytes: usize, signed: bool) -> Decoded<i64> {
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
        self.value_at(kind, builder, 0)
    }

    #[inline]
    fn value_at<B: Builder>(&mut self, kind: &Type, builder: &B, depth: usize) -> Decoded<B::Value> {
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
            Type::Date | Type::Date32 | Type::DateTime(_) | Type::DateTime64(..) => {
                self.instant(kind).map(|(seconds, nanoseconds)| builder.time(seconds, nanoseconds))?
            }
            Type::Time => text(clock(self.small(4, true)?, 0)),
            Type::Time64(digits) => text(clock(self.small(8, true)?, digits)),
            Type::Enum { bytes, ref names, .. } => builder
                .bytes(names.get(&self.small(bytes, true)?).ok_or(Problem::Malformed("an enum has no such value"))?),
            Type::Nullable(_)
            | Type::Array(_)
            | Type::Tuple(..)
            | Type::Map(_)
            | Type::Json(_)
            | Type::Dynamic
            | Type::Variant(_) => self.nested(kind, builder, depth + 1)?,
        })
    }

    /// In seconds since 1970 and nanoseconds.
    #[inline]
    fn instant(&mut self, kind: &Type) -> Decoded<(i64, u32)> {
        Ok(match *kind {
            Type::Date => (self.small(2, false)? * SECONDS_A_DAY, 0),
            Type::Date32 => (self.small(4, true)? * SECONDS_A_DAY, 0),
            Type::DateTime64(digits, _) => {
                let (ticks, per_second) = (self.small(8, true)?, 10_i64.pow(digits));
                (ticks.div_euclid(per_second), ticks.rem_euclid(per_second) as u32 * 10_u32.pow(9 - digits))
            }
            _ => (self.small(4, false)?, 0),
        })
    }

    /// The key of a map, as an integer or as text that gives the same key when it is written again.
    fn key<B: Builder>(&mut self, kind: &Type, builder: &B, depth: usize) -> Decoded<B::Value> {
        let text = match kind {
            Type::Bool => return Ok(builder.int(i64::from(self.array()? != [0]))),
            Type::Float32 => f64::from(f32::from_le_bytes(self.array()?)).to_string(),
            Type::Float64 => f64::from_le_bytes(self.array()?).to_string(),
            Type::Date | Type::Date32 | Type::DateTime(_) | Type::DateTime64(..) => {
                let (seconds, nanoseconds) = self.instant(kind)?;
                let time = jiff::Timestamp::new(seconds, nanoseconds as i32)
                    .map_err(|_| Problem::NoArray("a key beyond the year 9999"))?;
                time.strftime(if matches!(kind, Type::Date | Type::Date32) { "%F" } else { "%F %T%.fZ" }).to_string()
            }
            Type::Nullable(_)
            | Type::Array(_)
            | Type::Tuple(..)
            | Type::Map(_)
            | Type::Json(_)
            | Type::Dynamic
            | Type::Variant(_)
            | Type::Nothing => {
                return Err(Problem::NoArray("keys that are no single values"));
            }
            _ => return self.value_at(kind, builder, depth),
        };
        Ok(builder.bytes(text.as_bytes()))
    }

    fn nested<B: Builder>(&mut self, kind: &Type, builder: &B, depth: usize) -> Decoded<B::Value> {
        let count = match kind {
            Type::Nullable(inner) => {
                return if self.array()? == [0] { self.value_at(inner, builder, depth) } else { Ok(builder.null()) };
            }
            // Each object in an array is three levels: the object, its dynamic value and that array. A null has no byte of its own.
            Type::Dynamic => {
                return match self.dynamic_type(depth / 3)? {
                    Type::Nothing => Ok(builder.null()),
                    kind => self.value_at(&kind, builder, depth),
                };
            }
            Type::Variant(kinds) => {
                return match self.array()? {
                    [NO_VARIANT] => Ok(builder.null()),
                    [index] => {
                        let kind =
                            kinds.get(usize::from(index)).ok_or(Problem::Malformed("a variant has no such type"))?;
                        self.value_at(kind, builder, depth)
                    }
                };
            }
            Type::Json(json) => return self.object(&json.paths, builder, depth),
            Type::Tuple(elements, _) => elements.len(),
            _ => self.length()?,
        };
        let mut list = builder.list(count);
        for index in 0..count {
            let (key, element) = match kind {
                Type::Tuple(elements, _) => (None, &elements[index]),
                Type::Map(pair) => (Some(self.key(&pair[0], builder, depth)?), &pair[1]),
                Type::Array(element) => (None, &**element),
                _ => (None, kind),
            };
            if !builder.add(&mut list, key, self.value_at(element, builder, depth)?) {
                return Err(Problem::NoArray("a key twice"));
            }
        }
        Ok(builder.finish(list))
    }

    /// The server keeps a JSON object flat, as paths with dots in them.
    fn object<B: Builder>(
        &mut self,
        declared: &BTreeMap<Vec<u8>, Type>,
        builder: &B,
        depth: usize,
    ) -> Decoded<B::Value> {
        let mut paths = Vec::new();
        for _ in 0..self.length()? {
            let path = self.string()?;
            paths.push((path, self.value_at(declared.get(path).unwrap_or(&Type::Dynamic), builder, depth)?));
        }
        Ok(unflatten(paths, builder, 1))
    }
}

/// A key that has a value of its own cannot also be an object, so the paths below it keep their dots.
fn unflatten<B: Builder>(paths: Vec<(&[u8], B::Value)>, builder: &B, depth: usize) -> B::Value {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (path, value) in paths {
        let dot = path.iter().position(|byte| *byte == b'.').filter(|_| depth < DEEPEST);
        groups.entry(&path[..dot.unwrap_or(path.len())]).or_default().push((path, value));
    }
    let mut list = builder.list(groups.len());
    for (key, mut members) in groups {
        members.sort_by_key(|(path, _)| *path);
        if members.iter().any(|(path, _)| *path == key) {
            members.into_iter().for_each(|(path, value)| _ = builder.add(&mut list, Some(builder.bytes(path)), value));
        } else {
            let below = members.into_iter().map(|(path, value)| (&path[key.len() + 1..], value)).collect();
            builder.add(&mut list, Some(builder.bytes(key)), unflatten(below, builder, depth + 1));
        }
    }
    builder.finish(list)
}

pub fn decimal(units: Wide, scale: usize) -> String {
    let digits = format!("{:0>1$}", units.unsigned_abs().to_string(), scale + 1);
    let (whole, fraction) = digits.split_at(digits.len() - scale);
    format!("{}{whole}{}{fraction}", if units.is_negative() { "-" } else { "" }, if scale > 0 { "." } else { "" })
}

/// A `Time`, from units of so many digits after the point.
pub fn clock(ticks: i64, digits: u32) -> String {
    let (sign, per_second) = (if ticks < 0 { "-" } else { "" }, 10_u64.pow(digits));
    let (seconds, fraction) = (ticks.unsigned_abs() / per_second, ticks.unsigned_abs() % per_second);
    let whole = format!("{sign}{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    if digits == 0 { whole } else { format!("{whole}.{fraction:00$}", digits as usize) }
}
