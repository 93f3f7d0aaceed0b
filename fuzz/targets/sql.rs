//! Classifying SQL never panics, ignores comments and letter case, and never misses a `SET` that follows.

#![no_main]

#[path = "../../src/pdo/sql/mod.rs"]
#[allow(dead_code, reason = "the extension uses the rest")]
mod sql;

use sql::{Dialect, Effects};

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    for dialect in [Dialect::Pgsql, Dialect::Mysql, Dialect::Sqlite] {
        for backslashes in [false, true] {
            let classify = |parts: &[&[u8]]| sql::classify(&parts.concat(), dialect, backslashes);
            let effects = classify(&[text]);
            assert_eq!(effects, classify(&[b" /* note */\n", text]));
            assert!(classify(&[text, b"\n;SET a = 1"]).contains(Effects::SESSION));
            // The tags of dollar quotes are case-sensitive, and so is the M of MariaDB's comments.
            if !text.contains(&b'$') && !text.contains(&b'!') {
                assert_eq!(effects, classify(&[&text.to_ascii_uppercase()]));
            }
        }
    }
});
