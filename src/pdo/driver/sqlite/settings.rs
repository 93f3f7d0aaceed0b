//! SQLite's pragmas.

#![deny(unsafe_code)]

use super::Sqlite;
use crate::pdo::{
    driver::{
        contract::Outcome,
        riders::{Answer, Assignment, SettingsControl},
    },
    rules::Literal,
};

impl SettingsControl for Sqlite {
    fn ask(&self, sql: &str) -> Outcome<Answer> {
        self.answer(sql.as_bytes())
    }

    fn reading(&self, names: &[&str]) -> String {
        let read = |name: &&str| match *name {
            "case_sensitive_like" => "SELECT 'a' NOT LIKE 'A';".into(),
            name => format!("PRAGMA {name};"),
        };
        names.iter().map(read).collect()
    }

    fn literal(&self, _: &str, value: Option<&[u8]>) -> Option<Literal> {
        value.map(|value| String::from_utf8_lossy(value).into())
    }

    fn applying(&self, assignments: &[Assignment]) -> Vec<String> {
        assignments.iter().filter_map(|one| Some(format!("PRAGMA {} = {}", one.name, one.value.as_ref()?))).collect()
    }
}
