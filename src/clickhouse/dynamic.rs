//! The type that precedes each value of a `Dynamic` column, and each value at an undeclared path of a `JSON` one.
//!
//! The numbers are those of ClickHouse's "data types binary encoding".

use super::{
    reader::{Decoded, Problem, Reader},
    types::{DEEPEST, JsonType, Type},
};

const UNSUPPORTED: Problem = Problem::Malformed("a dynamic value has a type that this client does not support");

impl Reader<'_> {
    fn byte(&mut self) -> Decoded<u8> {
        self.array().map(|[byte]| byte)
    }

    fn several<T>(&mut self, mut item: impl FnMut(&mut Self) -> Decoded<T>) -> Decoded<Vec<T>> {
        (0..self.length()?).map(|_| item(self)).collect()
    }

    pub fn dynamic_type(&mut self, depth: usize) -> Decoded<Type> {
        if depth > DEEPEST {
            return Err(Problem::Malformed("a dynamic value nests too deep"));
        }
        let inner = |reader: &mut Self| reader.dynamic_type(depth + 1);
        let named = |reader: &mut Self| Ok((reader.string()?.to_vec(), inner(reader)?));
        let tuple =
            |elements: Vec<Type>| (!elements.is_empty()).then(|| Type::Tuple(elements, Vec::new())).ok_or(UNSUPPORTED);
        let code = self.byte()?;
        Ok(match code {
            0x00 => Type::Nothing,
            0x01..=0x0c => Type::Int { bytes: 1 << ((code - 1) % 6), signed: code > 0x06 },
            0x0d => Type::Float32,
            0x0e => Type::Float64,
            0x0f => Type::Date,
            0x10 => Type::Date32,
            0x11 => Type::DateTime(None),
            0x12 => self.string().map(|_| Type::DateTime(None))?,
            0x13 | 0x14 => {
                let digits = Some(self.byte()?).filter(|digits| *digits <= 9).ok_or(UNSUPPORTED)?;
                (code == 0x14).then(|| self.string()).transpose()?;
                Type::DateTime64(digits.into(), None)
            }
            0x15 => Type::String,
            0x16 => Type::FixedString(Some(self.number()?).filter(|length| *length > 0).ok_or(UNSUPPORTED)?),
            0x17 | 0x18 => {
                let bytes = usize::from(code - 0x16);
                Type::enumeration(
                    bytes,
                    self.several(|reader| Ok((reader.string()?.to_vec(), reader.small(bytes, true)?)))?,
                )
            }
            0x19..=0x1c => Type::decimal(self.byte()?.into(), self.byte()?.into()).ok_or(UNSUPPORTED)?,
            0x1d => Type::Uuid,
            0x1e => Type::Array(inner(self)?.into()),
            0x1f => tuple(self.several(inner)?)?,
            0x20 => tuple(self.several(named)?.into_iter().map(|(_, element)| element).collect())?,
            0x23 => Type::Nullable(inner(self)?.into()),
            0x26 => inner(self)?,
            0x27 => Type::Map([inner(self)?, inner(self)?].into()),
            0x28 => Type::Ipv4,
            0x29 => Type::Ipv6,
            0x2a => Type::Variant(self.several(inner)?),
            0x2c => Type::parse(self.string()?).ok_or(UNSUPPORTED)?,
            0x32 => Type::Time,
            0x34 => Type::Time64(Some(self.byte()?).filter(|digits| *digits <= 9).ok_or(UNSUPPORTED)?.into()),
            0x2b => self.byte().map(|_| Type::Dynamic)?,
            0x2d => Type::Bool,
            0x30 => {
                // A version and two limits come first, and what it skips comes last.
                let (_, _, _, paths) = (self.byte()?, self.number()?, self.byte()?, self.several(named)?);
                (0..2).try_for_each(|_| self.several(Self::string).map(drop))?;
                Type::Json(JsonType { paths: paths.into_iter().collect(), ..JsonType::default() }.into())
            }
            _ => return Err(UNSUPPORTED),
        })
    }
}
