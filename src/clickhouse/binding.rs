//! Giving each `{name:Type}` of a query its value.
//!
//! A value goes as text if the server reads that text exactly. Any other goes as the `RowBinary` that an insert would send,
//! and a subquery that reads it takes the place of the parameter. No value enters the SQL either way.

use std::collections::HashMap;

use super::{
    connection::Endpoint,
    encode::put,
    http::Query,
    infer::{has_long_fraction, is_decimal, json_text, plain_members},
    parameters::text_of,
    result::Rows,
    settings::{Settings, name_of},
    sql::{Statement, escape},
    types::{DEEPEST, Type},
};
use crate::zend::{Args, Result, Value, exception};

/// The position of the parameters among the arguments.
const ARGUMENT: usize = 1;

pub struct Binding<'a> {
    pub args: Args<'a>,
    pub endpoint: &'a Endpoint,
    pub settings: &'a mut Settings,
    pub statement: &'a Statement<'a>,
}

impl Binding<'_> {
    pub fn bind(&mut self, sql: &str, given: &Value) -> Result<Query> {
        let (mut query, mut declared, mut subqueries) = (Query::default(), HashMap::<_, Vec<_>>::new(), HashMap::new());
        self.statement.declarations.iter().for_each(|each| declared.entry(each.name).or_default().push(each.kind));
        let zone = self.endpoint.zone(self.settings);
        for (key, value) in given.entries() {
            let name = name_of(self.args, ARGUMENT, &key)?;
            let args = self.args;
            let refuse = |why: String| {
                args.value_error(ARGUMENT, &format!("cannot bind this {} to \"{name}\"{why}", value.type_name()))
            };
            let (own_name, mut kinds) = declared.remove_entry(&*name).unwrap_or_default();
            if kinds.is_empty() {
                query
                    .parameters
                    .push((name.clone(), text_of(&value, None, None, false).ok_or_else(|| refuse(String::new()))?));
            }
            kinds.sort_unstable();
            kinds.dedup();
            let mut texts = Vec::new();
            for kind in &kinds {
                let parsed = Type::parse(kind.as_bytes());
                // In `VALUES`, the server turns the result of a subquery into plain numbers and strings, but reads JSON from text.
                let in_values = parsed.as_ref().filter(|_| self.statement.has_values);
                if in_values.is_some_and(|kind| needs_its_types(kind, &value)) {
                    return Err(refuse(format!(
                        ": in VALUES, the server drops the types inside a {kind}. Use insert(), or INSERT with SELECT"
                    )));
                }
                if in_values.is_some_and(|kind| kind.has(is_dynamic)) {
                    self.settings.suggest("input_format_try_infer_dates", 0);
                    self.settings.suggest("input_format_try_infer_datetimes", 0);
                }
                match text_of(&value, parsed.as_ref(), zone.as_deref(), in_values.is_some()) {
                    Some(text) => texts.push(text),
                    None => {
                        let subquery = self.as_binary(&mut query, &value, kind, parsed, subqueries.len())?;
                        let subquery = subquery.ok_or_else(|| refuse(format!(": it does not fit the type {kind}")))?;
                        subqueries.insert((own_name, *kind), subquery);
                    }
                }
            }
            texts.dedup();
            if texts.len() > 1 {
                return Err(refuse(format!(" as {}. Give each type a parameter of its own", kinds.join(" and as "))));
            }
            query.parameters.extend(texts.pop().map(|text| (name, text)));
        }
        let mut copied = 0;
        for declaration in &self.statement.declarations {
            if let Some(subquery) = subqueries.get(&(declaration.name, declaration.kind)) {
                query.sql.extend([&sql[copied..declaration.place.start], subquery]);
                copied = declaration.place.end;
            }
        }
        query.sql.push_str(&sql[copied..]);
        Ok(query)
    }

    /// Adds the value to the request, and returns the SQL that reads it. `None` if it does not fit.
    fn as_binary(
        &self,
        query: &mut Query,
        value: &Value,
        kind: &str,
        parsed: Option<Type>,
        number: usize,
    ) -> Result<Option<String>> {
        let Some(mut parsed) = parsed else { return Ok(None) };
        let (mut quoted, mut zone) = (String::new(), self.endpoint.zone(self.settings));
        escape(&mut quoted, kind.as_bytes(), "'");
        // The server sorts the types of a `Variant` by names of its own choice. Its answer also has its time zone.
        let takes_server_zone = |kind: &Type| matches!(kind, Type::DateTime(None) | Type::DateTime64(_, None));
        if parsed.has(|kind| matches!(kind, Type::Variant(_))) || zone.is_none() && parsed.has(takes_server_zone) {
            let described =
                Rows::describe(self.endpoint, &format!("(SELECT defaultValueOfTypeName({quoted}))"), self.settings)?;
            let name = described.at(0).and_then(|column| column.field("type")).unwrap_or_default();
            let Some(spelled_out) = Type::parse(name.as_bytes().unwrap_or_default()) else { return Ok(None) };
            (parsed, zone) = (spelled_out, self.endpoint.zone(self.settings));
        }
        let mut bytes = Vec::new();
        if put(&mut bytes, &parsed, value, zone.as_deref().unwrap_or("UTC")).is_none() {
            return exception::check().map(|()| None);
        }
        let name = format!("async_pool_value_{number}");
        // External data needs no right to write, but is gone when a mutation, a view or an asynchronous insert runs.
        let source = if self.statement.is_select {
            query.tables.push((name.clone(), format!("v {kind}"), bytes));
            name
        } else {
            let mut text = String::new();
            escape(&mut text, &bytes, "");
            let source = format!("format(RowBinary, concat('v ', {quoted}), {{{name}:String}})");
            query.parameters.push((name, text));
            source
        };
        Ok(Some(format!("CAST((SELECT v FROM {source}), {quoted})")))
    }
}

/// Whether the value would change on its way as the text of JSON, of which the server guesses the types.
fn needs_its_types(kind: &Type, value: &Value) -> bool {
    fn changes(value: &Value, depth: usize) -> bool {
        /// From here on, a float does not hold every integer.
        const EXACT: u64 = 1 << 53;
        let members = plain_members(value);
        let elements = || members.as_ref().unwrap_or(value).entries().map(|(_, element)| element);
        let has = |test: fn(&Value) -> bool| value.is_list() && elements().any(|element| test(&element));
        depth > DEEPEST
            || value.date().is_some()
            || value.double().is_some_and(|float| float.abs() >= EXACT as f64)
            || has(|element| element.is_bool()) && has(|element| element.is_long() || element.is_double())
            || has(|element| element.is_double())
                && has(|element| element.long().is_some_and(|int| int.unsigned_abs() > EXACT))
            || elements().any(|element| changes(&element, depth + 1))
    }
    let loses_digits = || {
        let text = if value.is_string() { Some(value.clone()) } else { json_text(value) };
        text.is_some_and(|text| has_long_fraction(text.as_bytes().unwrap_or_default(), true))
    };
    kind.has(|kind| matches!(kind, Type::Variant(_)))
        || kind.has(is_dynamic) && (value.is_array() || value.is_object()) && changes(value, 0)
        || kind.has(|kind| matches!(kind, Type::Json(_)) && kind.has(is_decimal)) && loses_digits()
}

fn is_dynamic(kind: &Type) -> bool {
    matches!(kind, Type::Json(_) | Type::Dynamic)
}
