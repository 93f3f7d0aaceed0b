//! Reading and writing the settings of a `pg_*` connection. Values travel as hexadecimal UTF-8, whatever the client's encoding.

use super::{calls::PgClient, links};
use crate::cooperate::{call::call, session::settings::Configurable};
use crate::libraries::libpq::{IDLE, IN_FAILED_TRANSACTION};
use crate::runtime::{OnInterrupt, Runtime};
use crate::sql::{ANY_SETTING, is_plain_name};
use crate::zend::{Result, Value};

pub(super) const ROLE: &str = "role";

fn ask(handle: &Value, sql: &str) -> Result<Option<Vec<String>>> {
    let (column, waited) = call(&Runtime::task(), OnInterrupt::Sever, || links::first_column(handle, sql));
    waited.map(|()| column)
}

/// A change of the session's user also changes its role, so the two are one setting.
fn parts(name: &str) -> Vec<&str> {
    if name == ROLE { vec!["session_authorization", "role"] } else { vec![name] }
}

impl Configurable for PgClient {
    /// A setting that does not exist yet counts as empty, which is what a reset makes of it.
    fn read(handle: &Value, names: &[String]) -> Result<Option<Vec<Value>>> {
        let hex = |name: &str| {
            format!(
                "pg_catalog.encode(pg_catalog.convert_to(COALESCE(pg_catalog.current_setting('{name}', true), ''), 'UTF8'), 'hex')"
            )
        };
        let row =
            |name: &String| format!("({})", parts(name).into_iter().map(hex).collect::<Vec<_>>().join(" || ' ' || "));
        let values = ask(handle, &format!("VALUES {}", names.iter().map(row).collect::<Vec<_>>().join(", ")))?;
        Ok(values.map(|values| values.iter().map(|value| value.as_str().into()).collect()))
    }

    fn write(handle: &Value, name: &str, value: &Value) -> Result<bool> {
        let set = |(name, hex)| {
            format!(
                "SELECT pg_catalog.set_config('{name}', pg_catalog.convert_from(pg_catalog.decode('{hex}', 'hex'), 'UTF8'), false);"
            )
        };
        let sql: String = if value.is_null() {
            parts(name)
                .into_iter()
                .map(|name| format!("SELECT pg_catalog.set_config('{name}', NULL, false);"))
                .collect()
        } else {
            parts(name).into_iter().zip(value.text().split(' ')).map(set).collect()
        };
        ask(handle, &sql).map(|answer| answer.is_some())
    }

    fn expand(handle: &Value, names: &[String]) -> Result<Vec<String>> {
        let mut names: Vec<_> = names.iter().map(|name| name.replace("session_authorization", ROLE)).collect();
        if names.iter().any(|name| name == ANY_SETTING) {
            names.push(ROLE.into());
            let sql = "SELECT pg_catalog.lower(name) FROM pg_catalog.pg_settings WHERE source = 'session' AND name !~ '^transaction_'";
            names.extend(ask(handle, sql)?.unwrap_or_default());
        }
        names.retain(|name| is_plain_name(name.as_bytes()));
        Ok(names)
    }

    fn is_provisional(handle: &Value) -> bool {
        links::status(handle) != Some(IDLE)
    }

    fn is_lost(handle: &Value) -> bool {
        links::status(handle).is_none_or(|status| status > IN_FAILED_TRANSACTION)
    }
}
