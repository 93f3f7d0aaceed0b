//! The settings that a login has asked for. PgBouncer applies them with `SET`, so behind it a reset would lose them.

use std::ffi::CStr;

use super::{connection::Pgsql, layout::libpq};
use crate::pdo::driver::contract::Outcome;
use crate::zend::symbol::copy;

/// Those that PgBouncer passes on.
const SETTINGS: [&CStr; 5] =
    [c"client_encoding", c"DateStyle", c"TimeZone", c"standard_conforming_strings", c"application_name"];

fn assignment(name: &CStr, value: &CStr) -> String {
    let escaped = value.to_string_lossy().replace('\\', "\\\\").replace('\'', "''");
    format!("SET {} = E'{escaped}';", name.to_string_lossy())
}

impl Pgsql {
    /// SQL that would restore them as they are now.
    fn settings_script(&self) -> String {
        SETTINGS.into_iter().filter_map(|name| self.with_setting(name, |value| assignment(name, value))).collect()
    }

    /// SQL that would restore those that the data source name gives. It serves where we have not seen the login.
    fn options_script(&self) -> String {
        let (libpq, mut script) = (libpq(), String::new());
        // SAFETY: the list is null or ends with an entry that has no keyword. It is ours to free, and holds C strings.
        unsafe {
            let list = (libpq.PQconninfo)(self.server());
            let mut next = list;
            while let Some(option) = next.as_ref().filter(|option| !option.keyword.is_null()) {
                let (name, value) = (CStr::from_ptr(option.keyword), copy(option.value).unwrap_or_default());
                let is_resolved = name == c"client_encoding" && value == c"auto";
                if SETTINGS.contains(&name) && !value.is_empty() && !is_resolved {
                    script += &assignment(name, &value);
                }
                next = next.add(1);
            }
            (libpq.PQconninfoFree)(list);
        }
        script
    }

    /// A pooler tells its client a process id of its own.
    fn is_direct(&self) -> bool {
        // SAFETY: libpq is given its own connection.
        let announced = unsafe { (libpq().PQbackendPID)(self.server()) };
        self.run("SELECT pg_catalog.pg_backend_pid()") == Ok(Some(announced.to_string()))
    }

    /// The reset of a kept connection cannot look at its outcome, so it must know beforehand whether they are needed.
    pub(super) fn note_startup(&self, is_kept: bool) {
        let script = if is_kept && self.is_direct() { String::new() } else { self.settings_script() };
        self.state.startup.replace(Some(script));
    }

    pub(super) fn restore_startup(&self) -> Outcome {
        let script = self.state.startup.borrow_mut().get_or_insert_with(|| self.options_script()).clone();
        if script.is_empty() || script == self.settings_script() {
            return Ok(());
        }
        if self.is_direct() {
            self.state.startup.replace(Some(String::new()));
            return Ok(());
        }
        self.run(script).map(drop)
    }
}
