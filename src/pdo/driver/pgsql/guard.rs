//! The SQL that inspects a query before its plan is kept, and the guard that then follows each execution of that plan.

#![deny(unsafe_code)]

use std::{collections::BTreeMap, ffi::CString};

use crate::pdo::{
    driver::riders::Answer,
    rules::{Approval, Explanation, TableName, UniqueKey},
};
use crate::sql::{Outline, PARSER_SETTINGS};

/// Objects with a lower number came with the server.
const IS_ADDED: &str = "oid >= 16384";

fn array(names: &[String]) -> String {
    format!("'{{{}}}'", names.join(","))
}

fn unnest(names: &[String]) -> String {
    let list: Vec<_> = names.iter().map(|name| format!("'{name}'")).collect();
    format!("pg_catalog.unnest(ARRAY[{}]::text[]) n", list.join(","))
}

/// Two queries follow the first, and `approve` takes their answers. The plan is that of the prepared statement with that name. No name
/// shows which operators and casts it uses, so any that has stored code counts. The languages 12 and 13 are compiled.
pub fn inspection(outline: &Outline, name: &str, parameters: usize) -> [String; 3] {
    let values = if parameters == 0 { String::new() } else { format!("({})", vec!["NULL"; parameters].join(",")) };
    let last_parts: Vec<_> = outline
        .names
        .iter()
        .map(|name| name.rsplit_once("\".\"").map_or(name.clone(), |(_, own)| format!("\"{own}")))
        .collect();
    let (names, types) = (unnest(&outline.names), unnest(&outline.types));
    let catalogue = format!(
        "WITH r AS (SELECT n, c.oid, relnamespace, relname, relkind IN ('v', 'p', 'f') OR relrowsecurity OR relhassubclass AS hides \
         FROM {names} JOIN pg_catalog.pg_class c ON c.oid = pg_catalog.to_regclass(n)) \
         SELECT CASE WHEN hides THEN 'hiding' ELSE 'table' END, n, oid::text, (SELECT nspname FROM pg_catalog.pg_namespace s WHERE s.oid = relnamespace), relname FROM r \
         UNION ALL SELECT 'key', pg_catalog.pg_get_indexdef(indexrelid, place, false), r.oid::text, indexrelid::text, '' \
         FROM r JOIN pg_catalog.pg_index ON indrelid = r.oid, pg_catalog.generate_series(1, indnkeyatts) place \
         WHERE indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL \
         UNION ALL SELECT 'type', n, pg_catalog.to_regtype(n)::oid::text, '', '' FROM {types} \
         UNION ALL SELECT 'code', '', '', '', '' WHERE EXISTS (SELECT FROM pg_catalog.pg_proc WHERE {IS_ADDED} AND prolang NOT IN (12, 13) \
         AND oid IN (SELECT oprcode FROM pg_catalog.pg_operator WHERE {IS_ADDED} UNION ALL SELECT castfunc FROM pg_catalog.pg_cast WHERE {IS_ADDED})) \
         UNION ALL SELECT 'function', '', oid::text, '', proname FROM pg_catalog.pg_proc \
         WHERE proname = ANY ({}) AND ({IS_ADDED} OR proname = ANY ({}))",
        array(&last_parts),
        array(&outline.functions)
    );
    [
        "SELECT pg_catalog.set_config('plan_cache_mode', 'force_generic_plan', true)".into(),
        format!("EXPLAIN (VERBOSE, COSTS OFF, FORMAT YAML) EXECUTE {name}{values}"),
        catalogue,
    ]
}

/// `None` if the plan is not to be kept. That is so, too, if the text may name a type or a function that has been added to the
/// database, because a guard cannot see every change of those. Views, policies and partitions could hide such names.
pub fn approve(outline: &Outline, parameters: usize, plan: &Answer, catalogue: &Answer) -> Option<Approval> {
    fn text(value: &Option<Vec<u8>>) -> Option<&str> {
        str::from_utf8(value.as_deref()?).ok()
    }
    let explanation = Explanation::new(text(plan.first()?)?);
    let rows: Vec<[&str; 5]> = catalogue
        .chunks_exact(5)
        .filter_map(|row| row.iter().map(text).collect::<Option<Vec<_>>>()?.try_into().ok())
        .collect();
    let of = |kind| rows.iter().filter(move |row| row[0] == kind);
    let tables: BTreeMap<&str, TableName> = of("table").map(|&[_, _, id, schema, name]| (id, (schema, name))).collect();
    let mut keys = BTreeMap::new();
    for &[_, column, table, index, _] in of("key") {
        keys.entry(index).or_insert(UniqueKey { table: *tables.get(table)?, columns: Vec::new() }).columns.push(column);
    }
    let is_added = |row: &[&str; 5]| row[2].parse::<u32>().is_ok_and(|id| id >= 16384);
    let is_fit = !of("type").chain(of("function")).any(is_added)
        && of("hiding").next().is_none()
        && explanation.is_plain()
        && explanation.suits_all_values(parameters, &keys.into_values().collect::<Vec<_>>());
    is_fit.then_some(())?;

    // The server parses the guard again when a table changes whose number is among its constants. `'now'` is then a later time.
    let mut parts = vec![
        "pg_catalog.timestamptz_send('now')".into(),
        "current_user".into(),
        format!("ARRAY(SELECT oid FROM pg_catalog.pg_cast WHERE {IS_ADDED})"),
    ];
    let functions: Vec<_> = of("function").map(|row| format!("\"{}\"", row[4])).collect();
    if !functions.is_empty() {
        parts.push(format!(
            "ARRAY(SELECT oid FROM pg_catalog.pg_proc WHERE proname = ANY ({}) AND {IS_ADDED})",
            array(&functions)
        ));
    }
    if outline.has_literals {
        parts.extend(PARSER_SETTINGS.split(' ').map(|name| format!("pg_catalog.current_setting('{name}')")));
    }
    // The server plans for a table's present size, but keeps a plan until the table is analysed.
    for (id, _) in tables.iter().filter(|(_, table)| explanation.scanned().any(|scanned| scanned == **table)) {
        parts.push(format!(
            "pg_catalog.floor(pg_catalog.ln(pg_catalog.pg_relation_size('{id}'::regclass)::float8 + 8192))"
        ));
    }
    let names =
        of("table").map(|[_, name, id, ..]| format!(" AND pg_catalog.to_regclass('{name}') = '{id}'::regclass"));
    let types = of("type").map(|[_, name, id, ..]| format!(" AND pg_catalog.to_regtype('{name}') = '{id}'::regtype"));
    let guard = format!("SELECT ROW({}) WHERE true{}", parts.join(", "), names.chain(types).collect::<String>());
    Some(Approval {
        guard: CString::new(guard).ok()?.into(),
        has_joins: explanation.has_joins(),
        is_inert: of("code").next().is_none(),
    })
}
