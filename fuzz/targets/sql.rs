//! Classifying SQL never panics, ignores comments and letter case, and never misses a `SET` that follows.

#![no_main]

#[path = "../../src/sql/mod.rs"]
#[allow(dead_code, reason = "the extension uses the rest")]
mod sql;

use sql::{Dialect, Effects};

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    for backslashes in [false, true] {
        let commented = [b" /* note */\n", text].concat();
        let outline: Option<sql::Outline> = sql::outline(text, backslashes);
        assert_eq!(outline, sql::outline(&commented, backslashes));
        // These go into strings of ours.
        let mut names =
            outline.iter().flat_map(|outline| &outline.names).map(|name| &**name).chain([sql::PARSER_SETTINGS]);
        assert!(!names.any(|name| name.contains(['\'', '\\'])));
        assert_eq!(sql::needs_unused_database(text), sql::needs_unused_database(&commented));
        let is_constant = |text| sql::sets_constants(text, Dialect::Mysql, backslashes, |_| true);
        assert_eq!(is_constant(text), is_constant(&commented));
        assert!(text.starts_with(&sql::with_bound_settings(text, backslashes, |_| None)));
        let count = |text| Vec::<sql::Sequence>::len(&sql::sequences_read(text, backslashes));
        assert_eq!(count(text), count(&commented));
    }
    for dialect in [Dialect::Pgsql, Dialect::Mysql, Dialect::Sqlite] {
        for backslashes in [false, true] {
            let classify = |parts: &[&[u8]]| sql::classify(&parts.concat(), dialect, backslashes);
            let effects = classify(&[text]);
            assert_eq!(effects, classify(&[b" /* note */\n", text]));
            let stake = |transaction| -> Option<sql::Stake> { effects.stake(|| transaction) };
            assert!(stake(sql::Transaction::Implicit).is_none() || stake(sql::Transaction::None).is_some());
            let control =
                |parts: &[&[u8]]| -> Option<sql::Control> { sql::control_in(&parts.concat(), dialect, backslashes) };
            assert_eq!(control(&[text]), control(&[b" /* note */\n", text]));
            assert!(classify(&[text, b"\n;SET a = 1"]).intersects(Effects::SESSION | Effects::CONFIGURES));
            let commented = [b" /* note */\n", text].concat();
            let read = |text: &[u8]| {
                let (text, mut names) = (sql::Charset::named_in(text).mask(text), Vec::<(bool, sql::NameUse)>::new());
                sql::names_in(&text, dialect, backslashes, |name, how| {
                    names.push((sql::is_built_in(dialect, name), how))
                });
                let changes: sql::SessionChanges = sql::changes_in(&text, dialect, backslashes);
                let savepoints: Vec<(sql::SavepointCommand, _)> = sql::savepoints_in(&text, dialect, backslashes);
                let settings = sql::settings_named_in(&text, dialect, backslashes);
                assert!(!changes.resets_all || settings.iter().any(|name| &**name == sql::ANY_SETTING));
                (changes, savepoints, names, settings, sql::asks_for_id(&text, dialect, backslashes))
            };
            assert_eq!(read(text), read(&commented));
            let set_up = |text| sql::set_up_statements(text, dialect, backslashes).map(|statements| statements.len());
            assert_eq!(set_up(text), set_up(&commented));
            // A setting's name goes into SQL of ours.
            assert!(!sql::is_plain_name(&[text, b"'"].concat()));
            for sql::SettingChange { name, .. } in sql::changes_in_code(text, dialect).settings {
                assert!(!name.contains(['\'', '`', '\\', ' ', ';']), "{:?}", sql::changes_plans(dialect, &name));
            }
            // The tags of dollar quotes are case-sensitive, and so is the M of MariaDB's comments.
            if !text.contains(&b'$') && !text.contains(&b'!') {
                assert_eq!(effects, classify(&[&text.to_ascii_uppercase()]));
            }
        }
    }
});
