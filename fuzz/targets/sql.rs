//! Classifying SQL never panics, ignores comments and letter case, and never misses a `SET` that follows.

#![no_main]

#[path = "../../src/sql/mod.rs"]
#[allow(dead_code, reason = "the extension uses the rest")]
mod sql;

use sql::{Dialect, Effects};

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    for backslashes in [false, true] {
        let commented = [b" /* note */\n", text].concat();
        assert_eq!(sql::cast_parameters(text, backslashes, 3), sql::cast_parameters(&commented, backslashes, 3));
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
            assert!(classify(&[text, b"\n;SET a = 1"]).contains(Effects::SESSION));
            // The tags of dollar quotes are case-sensitive, and so is the M of MariaDB's comments.
            if !text.contains(&b'$') && !text.contains(&b'!') {
                assert_eq!(effects, classify(&[&text.to_ascii_uppercase()]));
            }
        }
    }
});
