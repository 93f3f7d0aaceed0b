//! Column types, from their names.
//!
//! `clickhouse-types` reads the plain names. The nesting is read here, because that crate does not know `Nothing`, which
//! `SELECT NULL` has, and sets no limit on depth.

use std::collections::BTreeMap;

use clickhouse_types::DataTypeNode as Node;

pub const DEEPEST: usize = 32;

#[derive(Debug)]
pub enum Type {
    Nothing,
    Bool,
    Int { bytes: usize, signed: bool },
    Float32,
    Float64,
    Decimal { precision: u32, scale: u32 },
    String,
    FixedString(usize),
    Uuid,
    Ipv4,
    Ipv6,
    Date,
    Date32,
    DateTime,
    DateTime64(u32),
    Enum { bytes: usize, names: BTreeMap<i64, Vec<u8>>, numbers: BTreeMap<Vec<u8>, i64> },
    Nullable(Box<Type>),
    Array(Box<Type>),
    Tuple(Vec<Type>),
    Map(Box<[Type; 2]>),
}

pub fn decimal_bytes(precision: u32) -> usize {
    match precision {
        ..=9 => 4,
        10..=18 => 8,
        19..=38 => 16,
        _ => 32,
    }
}

impl Type {
    /// `None` for a type that is not supported.
    pub fn parse(name: &[u8]) -> Option<Self> {
        let mut parser = Parser(name);
        parser.any(0).filter(|_| parser.0.trim_ascii().is_empty())
    }
}

struct Parser<'a>(&'a [u8]);

impl<'a> Parser<'a> {
    fn word(&mut self) -> &'a str {
        let text = self.0.trim_ascii_start();
        let (word, rest) =
            text.split_at(text.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(byte)).count());
        self.0 = rest;
        str::from_utf8(word).unwrap_or_default()
    }

    fn take(&mut self, symbol: u8) -> Option<()> {
        self.0 = self.0.trim_ascii_start().strip_prefix(&[symbol])?;
        Some(())
    }

    fn number<T: std::str::FromStr>(&mut self) -> Option<T> {
        self.word().parse().ok()
    }

    fn quoted(&mut self, quote: u8) -> Option<Vec<u8>> {
        self.take(quote)?;
        let mut text = Vec::new();
        loop {
            text.push(match *self.0.split_off_first()? {
                b'\\' => match *self.0.split_off_first()? {
                    b'0' => 0,
                    b'b' => 8,
                    b'f' => 12,
                    b'n' => b'\n',
                    b'r' => b'\r',
                    b't' => b'\t',
                    other => other,
                },
                byte if byte == quote => return Some(text),
                byte => byte,
            });
        }
    }

    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.take(b',').is_some() {
            items.push(item(self)?);
        }
        Some(items)
    }

    /// An element of a tuple may have a name before its type.
    fn element(&mut self, depth: usize) -> Option<Type> {
        let start = self.0;
        let is_named = (self.quoted(b'`').is_some() || !self.word().is_empty()) && !self.0.starts_with(b"(");
        if !is_named || !self.0.trim_ascii_start().first().is_some_and(u8::is_ascii_alphabetic) {
            self.0 = start;
        }
        self.any(depth)
    }

    fn any(&mut self, depth: usize) -> Option<Type> {
        let (name, depth) = (self.word(), Some(depth + 1).filter(|depth| *depth <= DEEPEST)?);
        if self.take(b'(').is_none() {
            return plain(name);
        }
        let parsed = match name {
            "Nullable" => Type::Nullable(self.any(depth)?.into()),
            "Array" => Type::Array(self.any(depth)?.into()),
            "LowCardinality" => self.any(depth)?,
            "SimpleAggregateFunction" => (self.word(), self.take(b',')?, self.any(depth)?).2,
            "Tuple" => Type::Tuple(self.list(|parser| parser.element(depth))?),
            "Nested" => Type::Array(Type::Tuple(self.list(|parser| parser.element(depth))?).into()),
            "Map" => Type::Map(Box::new(self.list(|parser| parser.any(depth))?.try_into().ok()?)),
            "FixedString" => Type::FixedString(self.number().filter(|length| (1..1 << 24).contains(length))?),
            "Decimal" => {
                let (precision, (), scale) = (self.number()?, self.take(b',')?, self.number()?);
                (precision <= 76 && scale <= precision).then_some(Type::Decimal { precision, scale })?
            }
            "DateTime" => self.quoted(b'\'').map(|_| Type::DateTime)?,
            "DateTime64" => {
                let digits = self.number().filter(|digits| *digits <= 9)?;
                self.take(b',').map_or(Some(Vec::new()), |()| self.quoted(b'\''))?;
                Type::DateTime64(digits)
            }
            "Enum8" | "Enum16" => {
                let cases =
                    self.list(|parser| Some((parser.quoted(b'\'')?, (parser.take(b'=')?, parser.number()?).1)))?;
                let names = cases.iter().map(|(name, number)| (*number, name.clone())).collect();
                Type::Enum { bytes: if name == "Enum8" { 1 } else { 2 }, names, numbers: cases.into_iter().collect() }
            }
            _ => return None,
        };
        self.take(b')').map(|()| parsed)
    }
}

fn plain(name: &str) -> Option<Type> {
    let int = |bytes, signed| Type::Int { bytes, signed };
    // The crate reads these by their prefix, and would look for arguments that are not there.
    let takes_arguments = name.len() > 8
        || name.starts_with(['A', 'E', 'M', 'N', 'T', 'V']) && name != "Nothing"
        || name.starts_with("Dec");
    Some(match Some(name).filter(|_| !takes_arguments).map(Node::new)? {
        _ if name == "Nothing" => Type::Nothing,
        Ok(Node::Bool) => Type::Bool,
        Ok(Node::UInt8) => int(1, false),
        Ok(Node::UInt16) => int(2, false),
        Ok(Node::UInt32) => int(4, false),
        Ok(Node::UInt64) => int(8, false),
        Ok(Node::UInt128) => int(16, false),
        Ok(Node::UInt256) => int(32, false),
        Ok(Node::Int8) => int(1, true),
        Ok(Node::Int16) => int(2, true),
        Ok(Node::Int32) => int(4, true),
        Ok(Node::Int64) => int(8, true),
        Ok(Node::Int128) => int(16, true),
        Ok(Node::Int256) => int(32, true),
        Ok(Node::Float32) => Type::Float32,
        Ok(Node::Float64) => Type::Float64,
        Ok(Node::String) => Type::String,
        Ok(Node::UUID) => Type::Uuid,
        Ok(Node::IPv4) => Type::Ipv4,
        Ok(Node::IPv6) => Type::Ipv6,
        Ok(Node::Date) => Type::Date,
        Ok(Node::Date32) => Type::Date32,
        Ok(Node::DateTime(_)) => Type::DateTime,
        _ => return None,
    })
}
