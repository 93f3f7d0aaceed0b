//! What a prepared statement keeps of its parameters' types, and for which values it therefore does what a new `PDOStatement` would.
//!
//! PostgreSQL fixes the types when it first parses a statement, and keeps them when a column's type changes. The value is
//! then read as the old type and converted. Oracle's MySQL does the same to a string that looks like a number or a time. It
//! also changes a prepared statement to suit the values that it is given, for good.

/// A bound value, as the driver sends it.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Bound<'a> {
    Null,
    Boolean,
    Integer,
    Float,
    Text(&'a [u8]),
    Bytes(&'a [u8]),
    Stream,
}

/// The values of one PostgreSQL parameter that mean the same whatever its column has become.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum SafeValues {
    /// The SQL casts the parameter, so no column decides its type.
    Anything,
    /// Those up to this size, written as the server would write them.
    Integers(i64),
    /// Text without spaces at its end, which `char(n)` would ignore.
    Text,
    /// The same without letters, where the column may have become `citext`.
    CaselessText,
    Dates,
    Uuids,
    /// Only for reading. Stored in a text column, `t` would become `true`.
    Booleans,
    /// Such as a timestamp or a decimal, which compares differently with a column that has become a date or an integer.
    Nothing,
}

#[derive(Clone, Default, PartialEq, Debug)]
pub enum ParamTypes {
    #[default]
    Unknown,
    Inferred(Box<[SafeValues]>),
    /// The shape of the only values that it has run with.
    Adapted(Shape),
}

/// Two lists of values with the same shape make the same of a prepared statement.
pub type Shape = Box<[u8]>;

/// What a server keeps.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum TypeRetention {
    Nothing,
    InferredTypes,
    #[cfg_attr(not(mysqlnd), allow(dead_code))]
    BoundTypes,
}

#[derive(PartialEq, Debug)]
pub enum Suitability {
    Suits,
    NeedsPreparing,
    /// Any prepared statement that has run only with this shape will do.
    NeedsShape(Shape),
}

impl ParamTypes {
    /// `values` come with their positions. `is_borrowed` says that the prepared statement was made for another `PDOStatement`.
    pub fn admit<'a>(
        &mut self,
        retention: TypeRetention,
        mut values: impl Iterator<Item = (usize, Bound<'a>)>,
        writes: bool,
        is_borrowed: bool,
    ) -> Suitability {
        match retention {
            TypeRetention::InferredTypes if is_borrowed => {
                let known: &[_] = if let Self::Inferred(known) = self { known } else { &[] };
                let suits =
                    values.all(|(place, value)| known.get(place).is_some_and(|kind| kind.allows(value, writes)));
                if suits { Suitability::Suits } else { Suitability::NeedsPreparing }
            }
            TypeRetention::Nothing | TypeRetention::InferredTypes => Suitability::Suits,
            TypeRetention::BoundTypes => match (&*self, shape_of(values)) {
                (_, shape) if is_borrowed && shape.contains(&CONVERTIBLE) => Suitability::NeedsPreparing,
                (Self::Adapted(own), shape) if *own == shape => Suitability::Suits,
                (Self::Adapted(_), shape) if shape.contains(&CONVERTIBLE) => Suitability::NeedsPreparing,
                (Self::Adapted(_), shape) => Suitability::NeedsShape(shape),
                (_, shape) => {
                    *self = Self::Adapted(shape);
                    Suitability::Suits
                }
            },
        }
    }
}

impl SafeValues {
    fn allows(self, value: Bound, writes: bool) -> bool {
        match (self, value) {
            (Self::Nothing, _) | (_, Bound::Stream) => false,
            (Self::Anything, _) | (_, Bound::Null) => true,
            (Self::Booleans, _) => !writes,
            (Self::Integers(most), Bound::Text(text)) => {
                let digits = text.strip_prefix(b"-").unwrap_or(text);
                let is_plain = text == b"0" || matches!(digits.first(), Some(b'1'..=b'9'));
                is_plain
                    && str::from_utf8(digits).is_ok_and(|digits| digits.parse::<i64>().is_ok_and(|size| size <= most))
            }
            (Self::Text, Bound::Text(text)) => !text.ends_with(b" "),
            (Self::CaselessText, Bound::Text(text)) => {
                !text.ends_with(b" ") && text.iter().all(|byte| byte.is_ascii() && !byte.is_ascii_alphabetic())
            }
            (Self::Dates, Bound::Text(text)) => has_groups(text, &[4, 2, 2], u8::is_ascii_digit),
            (Self::Uuids, Bound::Text(text)) => {
                has_groups(text, &[8, 4, 4, 4, 12], |byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
            }
            _ => false,
        }
    }
}

/// Whether the text is groups of those lengths, with hyphens between them.
fn has_groups(text: &[u8], lengths: &[usize], is_digit: fn(&u8) -> bool) -> bool {
    let groups = text.split(|byte| *byte == b'-').map(|group| group.iter().all(is_digit).then_some(group.len()));
    groups.eq(lengths.iter().copied().map(Some))
}

fn shape_of<'a>(values: impl Iterator<Item = (usize, Bound<'a>)>) -> Shape {
    let mut shape = Vec::new();
    for (place, value) in values {
        shape.resize(shape.len().max(place + 1), 0);
        shape[place] = match value {
            Bound::Null => 0,
            Bound::Boolean => 1,
            Bound::Integer => 2,
            Bound::Float => 3,
            Bound::Stream => 4,
            Bound::Text(text) | Bound::Bytes(text) => shape_of_text(text),
        };
    }
    shape.into()
}

/// The shape of a string that the server may read as a number or a time, depending on the type that the prepared statement has.
const CONVERTIBLE: u8 = 5;

fn shape_of_text(text: &[u8]) -> u8 {
    const LONGEST_VARCHAR: usize = 16_383;
    match text.trim_ascii_start().first() {
        None | Some(b'0'..=b'9' | b'.' | b'-' | b'+') => CONVERTIBLE,
        _ if text.len() > LONGEST_VARCHAR => 6,
        _ => 7,
    }
}
