//! Query parameters, as the text that the server parses for each `{name:Type}`. They never enter the SQL.
//!
//! The server wraps or cuts what does not fit, so a value must pass the check that an insert makes.

use super::{
    decode::{clock, decimal},
    encode::{DATE32, elements_of, put},
    infer::json_text,
    moment::{Moment, clock_ticks},
    numbers::{decimal_units, float_of, integer_of},
    sql::escape,
    types::{DEEPEST, Type},
};
use crate::zend::Value;

pub struct Writer<'a> {
    out: String,
    /// The server's time zone, if it has named it yet.
    zone: Option<&'a str>,
    takes_json: bool,
}

/// The text for a parameter of that type, or of one that we do not know. `None` if the value does not fit. The
/// server guesses the type of each value in the text of JSON, so that needs `takes_json`.
pub fn text_of(value: &Value, kind: Option<&Type>, zone: Option<&str>, takes_json: bool) -> Option<String> {
    let mut writer = Writer { out: String::new(), zone, takes_json };
    writer.write(value, kind, 0).map(|()| writer.out)
}

/// A number or a flag, as text.
fn scalar_text(value: &Value) -> Option<Value> {
    let int = || value.long().or_else(|| value.bool().map(i64::from)).map(|int| int.to_string());
    let text = int().or_else(|| value.double().map(|float| float.to_string().to_lowercase()));
    text.map(|text| text.as_str().into()).or_else(|| value.is_string().then(|| value.clone()))
}

impl Writer<'_> {
    fn write(&mut self, value: &Value, kind: Option<&Type>, depth: usize) -> Option<()> {
        let quote = if depth == 0 { "" } else { "'" };
        let (text, quote) = match kind {
            Some(Type::Nullable(_)) | None if value.is_null() => {
                self.out.push_str(if depth == 0 { "\\N" } else { "NULL" });
                return Some(());
            }
            Some(Type::Nullable(inner)) => return self.write(value, Some(inner), depth),
            Some(kind @ Type::Json(_)) if self.takes_json => {
                put(&mut Vec::new(), kind, value, "UTC")?;
                let text = if value.is_string() { value.clone() } else { json_text(value)? };
                (if text.as_bytes()? == b"[]" { "{}".into() } else { text }, quote)
            }
            Some(Type::Json(_) | Type::Dynamic | Type::Variant(_)) => return None,
            Some(Type::Array(_) | Type::Tuple(..) | Type::Map(_)) | None if value.is_array() => {
                return (depth < DEEPEST).then(|| self.write_array(value, kind, depth + 1))?;
            }
            // The script has written the literal itself.
            Some(Type::Array(_) | Type::Tuple(..) | Type::Map(_)) => {
                self.out.push_str(str::from_utf8(value.as_bytes().filter(|_| depth == 0)?).ok()?);
                return Some(());
            }
            Some(Type::String) | None if value.date().is_some() => (self.time(value, &Type::DateTime(None))?, quote),
            Some(kind @ (Type::Time | Type::Time64(_))) => {
                let digits = if let Type::Time64(digits) = kind { *digits } else { 0 };
                (clock(clock_ticks(value, digits)?, digits).as_str().into(), quote)
            }
            None => (scalar_text(value)?, if value.is_string() { quote } else { "" }),
            Some(kind @ (Type::Date | Type::Date32 | Type::DateTime(_) | Type::DateTime64(..))) => {
                (self.time(value, kind)?, quote)
            }
            Some(kind @ (Type::Int { .. } | Type::Float32 | Type::Float64 | Type::Decimal { .. } | Type::Bool)) => {
                (number(value, kind)?.as_str().into(), "")
            }
            Some(kind) => (word(value, kind)?, quote),
        };
        escape(&mut self.out, text.as_bytes()?, quote);
        Some(())
    }

    /// Text without an offset is left for the server to place. A Unix time means the same in every zone.
    fn time(&self, value: &Value, kind: &Type) -> Option<Value> {
        let (digits, own) = match kind {
            Type::DateTime(own) => (0, own.as_deref()),
            Type::DateTime64(digits, own) => (*digits, own.as_deref()),
            _ => {
                put(&mut Vec::new(), kind, value, "")?;
                return Some(Moment::of_date(value)?.date()?.to_string().as_str().into());
            }
        };
        let (zone, value) = (own.or(self.zone), from_digits(value).unwrap_or_else(|| value.clone()));
        put(&mut Vec::new(), kind, &value, zone.unwrap_or("UTC"))?;
        let moment = Moment::of(&value, zone.unwrap_or("UTC")).filter(|moment| DATE32.contains(&moment.days()))?;
        let (ticks, per_second) = (moment.ticks(digits), 10_i128.pow(digits));
        let fraction = |ticks: i128| if ticks == 0 { String::new() } else { format!(".{ticks:00$}", digits as usize) };
        let on_clock = |time: jiff::civil::DateTime| {
            format!("{}{}", time.strftime("%Y-%m-%d %H:%M:%S"), fraction(ticks.rem_euclid(per_second)))
        };
        let text = match moment.wall_clock {
            Some(time) => on_clock(time),
            // The server loses the sign of a Unix time between -1 and 0.
            None if (1 - per_second..0).contains(&ticks) => on_clock(moment.in_zone(zone?)?),
            // A short one would be taken for a year.
            None => format!(
                "{}{:010}{}",
                if ticks < 0 { "-" } else { "" },
                ticks.abs() / per_second,
                fraction(ticks.abs() % per_second)
            ),
        };
        Some(text.as_str().into())
    }

    fn write_array(&mut self, value: &Value, kind: Option<&Type>, depth: usize) -> Option<()> {
        let ([open, close], entries): (_, Vec<_>) = match kind {
            Some(Type::Tuple(elements, names)) => {
                (['(', ')'], elements_of(value, elements.len(), names)?.entries().collect())
            }
            Some(Type::Map(_)) => (['{', '}'], value.entries().collect()),
            None if !value.is_list() => (['{', '}'], value.entries().collect()),
            _ => (['[', ']'], value.entries().collect()),
        };
        self.out.push(open);
        for (index, (key, element)) in entries.iter().enumerate() {
            let (key_kind, element_kind) = match kind {
                Some(Type::Tuple(elements, _)) => (None, elements.get(index)),
                Some(Type::Map(pair)) => (Some(&pair[0]), Some(&pair[1])),
                Some(Type::Array(element)) => (None, Some(&**element)),
                _ => (None, None),
            };
            self.out.extend((index > 0).then_some(','));
            if open == '{' {
                self.write(key, key_kind, depth)?;
                self.out.push(':');
            }
            self.write(element, element_kind, depth)?;
        }
        self.out.push(close);
        Some(())
    }
}

/// The server also reads a number with a fraction or in a string as a Unix time.
fn from_digits(value: &Value) -> Option<Value> {
    let text = scalar_text(value).filter(|_| !value.is_bool())?.text();
    let nanoseconds = i128::try_from(decimal_units(&text.as_str().into(), 30, 9).filter(|_| !value.is_long())?).ok()?;
    Some(jiff::Timestamp::from_nanosecond(nanoseconds).ok()?.to_string().as_str().into())
}

fn number(value: &Value, kind: &Type) -> Option<String> {
    let text = scalar_text(value)?;
    let fits = |value: &Value| put(&mut Vec::new(), kind, value, "");
    match *kind {
        Type::Bool => match &*text.text().to_ascii_lowercase() {
            "1" | "true" | "yes" | "on" | "t" | "y" => Some("true".into()),
            "0" | "false" | "no" | "off" | "f" | "n" => Some("false".into()),
            _ => None,
        },
        Type::Decimal { precision, scale } => {
            let units = decimal_units(if value.is_double() { value } else { &text }, precision, scale as usize)?;
            let digits = decimal(units, scale as usize);
            Some(if scale > 0 { digits.trim_end_matches('0').trim_end_matches('.').to_owned() } else { digits })
        }
        Type::Int { .. } => fits(&text).and(integer_of(&text)).map(|int| int.to_string()),
        _ => {
            let float = fits(&text).and(float_of(&text))?;
            let text = if matches!(kind, Type::Float32) { format!("{:?}", float as f32) } else { format!("{float:?}") };
            Some(text.trim_end_matches(".0").to_lowercase())
        }
    }
}

/// For the types whose values are written as strings.
fn word(value: &Value, kind: &Type) -> Option<Value> {
    let text = scalar_text(value)?;
    match kind {
        Type::Uuid => Some(text.text().parse::<uuid::Uuid>().ok()?.to_string().as_str().into()),
        _ if put(&mut Vec::new(), kind, &text, "").is_some() => Some(text),
        Type::Enum { names, .. } => names.get(&text.text().parse().ok()?).map(|name| Value::bytes(name)),
        _ => None,
    }
}
