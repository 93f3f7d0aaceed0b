//! Reading the values of `RowBinaryWithNamesAndTypes`. It knows nothing of PHP: a `Builder` makes the values.

use std::{
    collections::BTreeMap,
    net::{Ipv4Addr, Ipv6Addr},
};

use super::{
    reader::{Decoded, Problem, Reader},
    types::{DEEPEST, Type, decimal_bytes},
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
    fn time(&self, seconds: i64, microseconds: u32) -> Self::Value;
    fn list(&self, capacity: usize) -> Self::List;
    /// Without a key, it appends.
    fn add(&self, list: &mut Self::List, key: Option<Self::Value>, value: Self::Value);
    fn finish(&self, list: Self::List) -> Self::Value;
}

impl Reader<'_> {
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
            Type::Date => builder.time(self.small(2, false)? * SECONDS_A_DAY, 0),
            Type::Date32 => builder.time(self.small(4, true)? * SECONDS_A_DAY, 0),
            Type::DateTime(_) => builder.time(self.small(4, false)?, 0),
            Type::DateTime64(digits, _) => {
                let (ticks, per_second) = (self.small(8, true)?, 10_i64.pow(digits));
                builder
                    .time(ticks.div_euclid(per_second), (ticks.rem_euclid(per_second) * 1_000_000 / per_second) as u32)
            }
            Type::Enum { bytes, ref names, .. } => builder
                .bytes(names.get(&self.small(bytes, true)?).ok_or(Problem::Malformed("an enum has no such value"))?),
            Type::Nullable(_) | Type::Array(_) | Type::Tuple(..) | Type::Map(_) | Type::Json(_) | Type::Dynamic => {
                self.nested(kind, builder, depth + 1)?
            }
        })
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
            Type::Json(declared) => return self.object(declared, builder, depth),
            Type::Tuple(elements, _) => elements.len(),
            _ => self.length()?,
        };
        let mut list = builder.list(count);
        for index in 0..count {
            let (key, element) = match kind {
                Type::Tuple(elements, _) => (None, &elements[index]),
                Type::Map(pair) => (Some(self.value_at(&pair[0], builder, depth)?), &pair[1]),
                Type::Array(element) => (None, &**element),
                _ => (None, kind),
            };
            builder.add(&mut list, key, self.value_at(element, builder, depth)?);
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
            members.into_iter().for_each(|(path, value)| builder.add(&mut list, Some(builder.bytes(path)), value));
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
