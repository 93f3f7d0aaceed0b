//! The server's settings, as the client, a query or an insert is given them.

use std::collections::BTreeMap;

use crate::zend::{Args, Result, Value};

/// The HTTP interface would take these for parts of the request.
const RESERVED: [&str; 6] = ["default_format", "query", "compress", "decompress", "user", "password"];

/// These ask for something beside the rows, which no binary format has.
const BESIDE_ROWS: [&str; 3] = ["extremes", "exact_rows_before_limit", "rows_before_aggregation"];

/// Why the client cannot honour a setting with that value, if it cannot.
pub fn refusal(name: &str, value: &str) -> Option<String> {
    let is_off = value == "0" || value.eq_ignore_ascii_case("false");
    (BESIDE_ROWS.contains(&name) && !is_off).then(|| {
        format!("cannot set \"{name}\": the client gets only the rows and the totals. Select min(), max() or count() yourself")
    })
}

#[derive(Clone, Default)]
pub struct Settings(pub BTreeMap<String, String>);

/// Of a setting or a parameter.
pub fn name_of(args: Args, position: usize, key: &Value) -> Result<String> {
    let is_name = |name: &String| {
        name.starts_with(|first: char| !first.is_ascii_digit())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    };
    Some(key.text())
        .filter(is_name)
        .ok_or_else(|| args.value_error(position, "must have names of letters, digits and underscores for keys"))
}

impl Settings {
    pub const TOKEN: &str = "insert_deduplication_token";

    /// From the key `settings` of the array at that position.
    pub fn parse(args: Args, position: usize, options: &Value) -> Result<Self> {
        let given = options.field("settings").unwrap_or_default();
        if !given.is_array() && !given.is_null() {
            return Err(args.value_error(position, "must have an array for \"settings\""));
        }
        let read = |(key, value): (Value, Value)| {
            let name = name_of(args, position, &key)?;
            let text = (value.as_bytes().and_then(|text| str::from_utf8(text).ok()).map(str::to_owned))
                .or_else(|| value.long().or_else(|| value.bool().map(i64::from)).map(|int| int.to_string()))
                .or_else(|| value.double().map(|float| float.to_string()));
            match text.filter(|_| !RESERVED.contains(&&*name)) {
                Some(text) => {
                    refusal(&name, &text).map_or(Ok((name, text)), |why| Err(args.value_error(position, &why)))
                }
                None => {
                    Err(args.value_error(position, &format!("cannot set \"{name}\" to this {}", value.type_name())))
                }
            }
        };
        given.entries().map(read).collect::<Result<_>>().map(Self)
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn set(&mut self, name: &str, value: impl ToString) {
        self.0.insert(name.to_owned(), value.to_string());
    }

    /// The script's own choice stands.
    pub fn suggest(&mut self, name: &str, value: impl ToString) {
        self.0.entry(name.to_owned()).or_insert_with(|| value.to_string());
    }

    pub fn on_top_of(self, defaults: &Self) -> Self {
        Self(defaults.0.clone().into_iter().chain(self.0).collect())
    }
}
