//! For which values a prepared statement of Oracle's MySQL does what a new `PDOStatement` would.
//!
//! That server keeps the types of the parameters when a column's type changes, and reads a string that looks like a number or a
//! time as the old type. It also changes a prepared statement to suit the values that it is given, for good.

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

/// Two lists of values with the same shape make the same of a prepared statement.
pub type Shape = Box<[u8]>;

/// The shape of the only values that a prepared statement has run with, once it has run.
#[derive(Clone, Default, PartialEq, Debug)]
pub struct ParamTypes(pub Option<Shape>);

#[derive(PartialEq, Debug)]
pub enum Suitability {
    Suits,
    NeedsPreparing,
    /// Any prepared statement that has run only with this shape will do.
    NeedsShape(Shape),
}

impl ParamTypes {
    /// `values` come with their positions. `is_borrowed` says that the prepared statement was made for another `PDOStatement`.
    pub fn admit<'a>(&mut self, values: impl Iterator<Item = (usize, Bound<'a>)>, is_borrowed: bool) -> Suitability {
        match (&self.0, shape_of(values)) {
            (_, shape) if is_borrowed && shape.contains(&CONVERTIBLE) => Suitability::NeedsPreparing,
            (Some(own), shape) if *own == shape => Suitability::Suits,
            (Some(_), shape) if shape.contains(&CONVERTIBLE) => Suitability::NeedsPreparing,
            (Some(_), shape) => Suitability::NeedsShape(shape),
            (None, shape) => {
                self.0 = Some(shape);
                Suitability::Suits
            }
        }
    }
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
