//! Query parameters, as the text that the server parses for each `{name:Type}`. They never enter the SQL.

use std::{collections::HashMap, fmt::Write};

use super::{
    types::{DEEPEST, Type},
    values::{DATE_TIME, Moment},
};
use crate::zend::Value;

/// The types that the SQL gives its parameters. They tell a tuple from an array, and a date from a time.
pub fn declared_types(sql: &str) -> HashMap<&str, Type> {
    let declaration = |text| {
        let (name, kind) = str::split_once(text, '}')?.0.split_once(':')?;
        Some((name.trim(), Type::parse(kind.as_bytes())?))
    };
    sql.split('{').skip(1).filter_map(declaration).collect()
}

/// Escapes everything that is not printable UTF-8, so that any bytes can travel as text.
pub fn escape(out: &mut String, bytes: &[u8], quote: &str) {
    out.push_str(quote);
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            let _ = match character {
                '\\' | '\'' | '`' => write!(out, "\\{character}"),
                '\0'..' ' => write!(out, "\\x{:02X}", character as u8),
                _ => out.write_char(character),
            };
        }
        chunk.invalid().iter().for_each(|byte| _ = write!(out, "\\x{byte:02X}"));
    }
    out.push_str(quote);
}

/// `None` for a value that has no such text.
pub fn write(out: &mut String, value: &Value, kind: Option<&Type>, depth: usize) -> Option<()> {
    let kind = if let Some(Type::Nullable(inner)) = kind { Some(&**inner) } else { kind };
    let is_number = matches!(kind, Some(Type::Int { .. } | Type::Decimal { .. } | Type::Float32 | Type::Float64));
    let quote = if depth == 0 { "" } else { "'" };
    if let Some(bytes) = value.as_bytes() {
        let is_bare = is_number && bytes.iter().all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte));
        escape(out, bytes, if is_bare { "" } else { quote });
    } else if let Some(int) = value.long() {
        escape(
            out,
            int.to_string().as_bytes(),
            if matches!(kind, Some(Type::String | Type::FixedString(_))) { quote } else { "" },
        );
    } else if let Some(float) = value.double() {
        out.push_str(&float.to_string().to_lowercase());
    } else if let Some(flag) = value.bool() {
        out.push(if flag { '1' } else { '0' });
    } else if value.is_null() {
        out.push_str(if depth == 0 { "\\N" } else { "NULL" });
    } else if value.is_a(&DATE_TIME) {
        escape(out, time_text(&Moment::of(value).ok()??, kind)?.as_bytes(), quote);
    } else {
        return (value.is_array() && depth < DEEPEST).then(|| write_array(out, value, kind, depth + 1))?;
    }
    Some(())
}

/// A Unix time means the same in every time zone. A short one would be taken for a year.
fn time_text(moment: &Moment, kind: Option<&Type>) -> Option<String> {
    let micros = moment.ticks(6);
    Some(match kind {
        Some(Type::Date | Type::Date32) => {
            chrono::DateTime::from_timestamp(moment.days().checked_mul(86_400)?, 0)?.date_naive().to_string()
        }
        Some(Type::DateTime64(_)) => format!(
            "{}{:010}.{:06}",
            if micros < 0 { "-" } else { "" },
            micros.abs() / 1_000_000,
            micros.abs() % 1_000_000
        ),
        _ => format!("{:010}", moment.seconds),
    })
}

fn write_array(out: &mut String, value: &Value, kind: Option<&Type>, depth: usize) -> Option<()> {
    let is_list = || value.entries().zip(0..).all(|((key, _), index)| key.long() == Some(index));
    let [open, close] = match kind {
        Some(Type::Tuple(_)) => ['(', ')'],
        Some(Type::Map(_)) => ['{', '}'],
        None if !is_list() => ['{', '}'],
        _ => ['[', ']'],
    };
    out.push(open);
    for (index, (key, element)) in value.entries().enumerate() {
        let (key_kind, element_kind) = match kind {
            Some(Type::Tuple(elements)) => (None, elements.get(index)),
            Some(Type::Map(pair)) => (Some(&pair[0]), Some(&pair[1])),
            Some(Type::Array(element)) => (None, Some(&**element)),
            _ => (None, None),
        };
        out.extend((index > 0).then_some(','));
        if open == '{' {
            write(out, &key, key_kind, depth)?;
            out.push(':');
        }
        write(out, &element, element_kind, depth)?;
    }
    out.push(close);
    Some(())
}
