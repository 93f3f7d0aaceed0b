//! Column types, from their names.
//!
//! `clickhouse-types` reads the plain names. The nesting is read here, because that crate does not know `Nothing`, which
//! `SELECT NULL` has, and sets no limit on depth.

use std::collections::BTreeMap;

use clickhouse_types::DataTypeNode as Node;

pub const DEEPEST: usize = 32;

/// In place of the position of a `Variant`'s type, for null.
pub const NO_VARIANT: u8 = 255;

#[derive(Debug, PartialEq)]
pub enum Type {
    Nothing,
    Bool,
    Int {
        bytes: usize,
        signed: bool,
    },
    Float32,
    Float64,
    Decimal {
        precision: u32,
        scale: u32,
    },
    String,
    FixedString(usize),
    Uuid,
    Ipv4,
    Ipv6,
    Date,
    Date32,
    /// With its time zone, unless that is the server's.
    DateTime(Option<String>),
    DateTime64(u32, Option<String>),
    Time,
    Time64(u32),
    Enum {
        bytes: usize,
        names: BTreeMap<i64, Vec<u8>>,
        numbers: BTreeMap<Vec<u8>, i64>,
    },
    Nullable(Box<Type>),
    Array(Box<Type>),
    /// With a name for each element, or for none.
    Tuple(Vec<Type>, Vec<Vec<u8>>),
    Map(Box<[Type; 2]>),
    Json(Box<JsonType>),
    /// Each value has one of these types, or is null.
    Variant(Vec<Type>),
    /// Each value brings its type.
    Dynamic,
}

#[derive(Debug, PartialEq)]
pub struct JsonType {
    /// Those that have a type of their own. The others are dynamic.
    pub paths: BTreeMap<Vec<u8>, Type>,
    pub max_paths: usize,
    pub max_types: u8,
}

impl Default for JsonType {
    fn default() -> Self {
        Self { paths: BTreeMap::new(), max_paths: 1024, max_types: 32 }
    }
}

impl JsonType {
    /// Of the objects in an array. SQL such as `json.path[]` finds them only under this type.
    pub fn for_nested(&self) -> Self {
        Self { paths: BTreeMap::new(), max_paths: self.max_paths / 4, max_types: self.max_types / 2 }
    }
}

/// The byte that a backslash and this one stand for.
pub fn escaped_by(byte: u8) -> u8 {
    match byte {
        b'0' => 0,
        b'b' => 8,
        b'f' => 12,
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        other => other,
    }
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
        parser.any(0).filter(|_| skip_blanks(parser.0).is_empty())
    }

    pub fn decimal(precision: u32, scale: u32) -> Option<Self> {
        (precision <= 76 && scale <= precision).then_some(Self::Decimal { precision, scale })
    }

    pub fn enumeration(bytes: usize, cases: Vec<(Vec<u8>, i64)>) -> Self {
        let names = cases.iter().map(|(name, number)| (*number, name.clone())).collect();
        Self::Enum { bytes, names, numbers: cases.into_iter().collect() }
    }

    /// Whether it passes the test, or a type inside it does.
    pub fn has(&self, test: fn(&Self) -> bool) -> bool {
        test(self)
            || match self {
                Self::Nullable(inner) | Self::Array(inner) => inner.has(test),
                Self::Tuple(kinds, _) | Self::Variant(kinds) => kinds.iter().any(|kind| kind.has(test)),
                Self::Map(pair) => pair.iter().any(|kind| kind.has(test)),
                Self::Json(json) => json.paths.values().any(|kind| kind.has(test)),
                _ => false,
            }
    }
}

/// People write these in parameters, and the server takes them in any case.
fn spelled_out(name: &str) -> &str {
    match &*name.to_ascii_lowercase() {
        "bool" | "boolean" => "Bool",
        "tinyint" | "int1" | "byte" => "Int8",
        "smallint" => "Int16",
        "int" | "integer" | "mediumint" => "Int32",
        "bigint" | "signed" => "Int64",
        "unsigned" => "UInt64",
        "float" | "real" | "single" => "Float32",
        "double" => "Float64",
        "text" | "varchar" | "char" | "blob" => "String",
        "decimal" | "dec" | "numeric" | "fixed" => "Decimal",
        "decimal32" => "Decimal32",
        "decimal64" => "Decimal64",
        "decimal128" => "Decimal128",
        "decimal256" => "Decimal256",
        "date" => "Date",
        "date32" => "Date32",
        "datetime" | "datetime32" | "timestamp" => "DateTime",
        "datetime64" => "DateTime64",
        "time" => "Time",
        "time64" => "Time64",
        "inet4" => "IPv4",
        "inet6" => "IPv6",
        "json" => "JSON",
        _ => name,
    }
}

fn skip_blanks(mut text: &[u8]) -> &[u8] {
    loop {
        let (rest, end): (_, &[u8]) = match text.trim_ascii_start() {
            [b'/', b'*', rest @ ..] => (rest, b"*/"),
            [b'-', b'-', rest @ ..] => (rest, b"\n"),
            text => return text,
        };
        text = rest.windows(end.len()).position(|part| part == end).map_or(&[], |found| &rest[found + end.len()..]);
    }
}

struct Parser<'a>(&'a [u8]);

impl<'a> Parser<'a> {
    fn word(&mut self) -> &'a str {
        let text = skip_blanks(self.0);
        let (word, rest) =
            text.split_at(text.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(byte)).count());
        self.0 = rest;
        str::from_utf8(word).unwrap_or_default()
    }

    fn take(&mut self, symbol: u8) -> Option<()> {
        self.0 = skip_blanks(self.0).strip_prefix(&[symbol])?;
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
                b'\\' => escaped_by(*self.0.split_off_first()?),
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
    fn element(&mut self, depth: usize) -> Option<(Option<Vec<u8>>, Type)> {
        let start = self.0;
        let name = self.name().filter(|_| skip_blanks(self.0).first().is_some_and(u8::is_ascii_alphabetic));
        if name.is_none() {
            self.0 = start;
        }
        Some((name, self.any(depth)?))
    }

    fn name(&mut self) -> Option<Vec<u8>> {
        self.quoted(b'`')
            .or_else(|| self.quoted(b'"'))
            .or_else(|| Some(self.word().as_bytes().to_vec()).filter(|word| !word.is_empty()))
    }

    fn tuple(&mut self, depth: usize) -> Option<Type> {
        let (names, elements): (Vec<_>, _) = self.list(|parser| parser.element(depth))?.into_iter().unzip();
        Some(Type::Tuple(elements, names.into_iter().collect::<Option<_>>().unwrap_or_default()))
    }

    fn zone(&mut self) -> Option<String> {
        String::from_utf8(self.quoted(b'\'')?).ok()
    }

    fn path(&mut self) -> Option<Vec<u8>> {
        let mut path = self.name()?;
        while self.take(b'.').is_some() {
            path.push(b'.');
            path.extend(self.name()?);
        }
        Some(path)
    }

    /// Each is a limit, a path to skip, or a path with its type.
    fn json_arguments(&mut self, depth: usize) -> Option<JsonType> {
        let mut json = JsonType::default();
        self.list(|parser| {
            let is_skip = skip_blanks(parser.0).starts_with(b"SKIP ");
            let path = parser.path()?;
            if is_skip {
                parser.path().map(|_| parser.quoted(b'\''))?;
            } else if parser.take(b'=').is_none() {
                json.paths.insert(path, parser.any(depth)?);
            } else if path == b"max_dynamic_paths" {
                json.max_paths = parser.number()?;
            } else {
                json.max_types = parser.number()?;
            }
            Some(())
        })?;
        Some(json)
    }

    fn any(&mut self, depth: usize) -> Option<Type> {
        let (name, depth) = (spelled_out(self.word()), Some(depth + 1).filter(|depth| *depth <= DEEPEST)?);
        if self.take(b'(').is_none() || self.take(b')').is_some() {
            let (kind, before) = (plain(name)?, self.0);
            return Some(match (kind, &*self.word().to_ascii_lowercase()) {
                (Type::Int { bytes, .. }, sign @ ("signed" | "unsigned")) => {
                    Type::Int { bytes, signed: sign == "signed" }
                }
                (kind, _) => {
                    self.0 = before;
                    kind
                }
            });
        }
        let parsed = match name {
            "Nullable" => Type::Nullable(self.any(depth)?.into()),
            "Array" => Type::Array(self.any(depth)?.into()),
            "LowCardinality" => self.any(depth)?,
            "SimpleAggregateFunction" => (self.word(), self.take(b',')?, self.any(depth)?).2,
            "Tuple" => self.tuple(depth)?,
            "Nested" => Type::Array(self.tuple(depth)?.into()),
            "JSON" => Type::Json(self.json_arguments(depth)?.into()),
            "Dynamic" => self.json_arguments(depth).map(|_| Type::Dynamic)?,
            "Variant" => Type::Variant(self.list(|parser| parser.any(depth))?),
            "Time64" => Type::Time64(self.number().filter(|digits| *digits <= 9)?),
            "Map" => Type::Map(Box::new(self.list(|parser| parser.any(depth))?.try_into().ok()?)),
            "FixedString" => Type::FixedString(self.number().filter(|length| (1..1 << 24).contains(length))?),
            "Decimal" | "Decimal32" | "Decimal64" | "Decimal128" | "Decimal256" => {
                let (precision, scale) = match (name, self.number()?) {
                    ("Decimal32", scale) => (9, scale),
                    ("Decimal64", scale) => (18, scale),
                    ("Decimal128", scale) => (38, scale),
                    ("Decimal256", scale) => (76, scale),
                    (_, precision) => (precision, self.take(b',').map_or(Some(0), |()| self.number())?),
                };
                Type::decimal(precision, scale)?
            }
            "DateTime" => Type::DateTime(Some(self.zone()?)),
            "DateTime64" => {
                let digits = self.number().filter(|digits| *digits <= 9)?;
                Type::DateTime64(digits, self.take(b',').map_or(Some(None), |()| self.zone().map(Some))?)
            }
            "Enum8" | "Enum16" => {
                let cases =
                    self.list(|parser| Some((parser.quoted(b'\'')?, (parser.take(b'=')?, parser.number()?).1)))?;
                Type::enumeration(if name == "Enum8" { 1 } else { 2 }, cases)
            }
            _ => return None,
        };
        self.take(b')').map(|()| parsed)
    }
}

fn plain(name: &str) -> Option<Type> {
    let int = |bytes, signed| Type::Int { bytes, signed };
    match name {
        "Nothing" => return Some(Type::Nothing),
        "JSON" => return Some(Type::Json(Box::default())),
        "Time" => return Some(Type::Time),
        "Time64" => return Some(Type::Time64(3)),
        "Point" => return Type::parse(b"Tuple(Float64, Float64)"),
        "Ring" | "LineString" => return Type::parse(b"Array(Point)"),
        "Polygon" | "MultiLineString" => return Type::parse(b"Array(Ring)"),
        "MultiPolygon" => return Type::parse(b"Array(Polygon)"),
        "Geometry" => return Type::parse(b"Variant(LineString, MultiLineString, MultiPolygon, Point, Polygon, Ring)"),
        "Dynamic" => return Some(Type::Dynamic),
        "Decimal" => return Type::decimal(10, 0),
        "DateTime64" => return Some(Type::DateTime64(3, None)),
        _ => {}
    }
    // The crate reads these by their prefix, and would look for arguments that are not there.
    let takes_arguments =
        name.len() > 8 || name.starts_with(['A', 'E', 'J', 'M', 'N', 'T', 'V']) || name.starts_with("Dec");
    Some(match Some(name).filter(|_| !takes_arguments).map(Node::new)? {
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
        Ok(Node::DateTime(_)) => Type::DateTime(None),
        _ => return None,
    })
}
