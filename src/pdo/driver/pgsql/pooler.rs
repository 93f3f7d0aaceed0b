//! Behind a pooler such as PgBouncer, each transaction may run in another session, which other clients use too. So what a
//! task needs of a session is put there for one transaction, and what it leaves there is read in that transaction.

#![deny(unsafe_code)]

use super::connection::Pgsql;
use crate::pdo::{
    driver::{contract::Outcome, riders::to_hex},
    rules::SavedId,
};

/// Forgets what other clients have drawn. That would waste the values of a sequence with a cache, so then it notes the last one.
pub fn clearing_ids(must_forget: bool) -> String {
    format!(
        "DO $$BEGIN PERFORM pg_catalog.set_config('async_pool.stale', '', true); \
         IF {must_forget} OR NOT EXISTS (SELECT FROM pg_catalog.pg_sequence WHERE seqcache > 1) THEN DISCARD SEQUENCES; \
         ELSE PERFORM pg_catalog.set_config('async_pool.stale', pg_catalog.lastval()::text, true); END IF; \
         EXCEPTION WHEN object_not_in_prerequisite_state THEN NULL; WHEN insufficient_privilege THEN DISCARD SEQUENCES; END$$"
    )
}

/// The second gives the last id, the one that was noted before, and the value of each sequence that was drawn from.
pub const READING_IDS: [&str; 2] = [
    "DO $$DECLARE s oid; stale text := pg_catalog.current_setting('async_pool.stale'); found text := '/'; BEGIN \
     BEGIN found := pg_catalog.lastval() || '/' || stale; \
     FOR s IN SELECT seqrelid FROM pg_catalog.pg_sequence WHERE stale = '' AND pg_catalog.pg_stat_get_xact_blocks_fetched(seqrelid) > 0 LOOP \
     BEGIN found := found || '/' || s || '=' || pg_catalog.currval(s); \
     EXCEPTION WHEN object_not_in_prerequisite_state OR insufficient_privilege THEN END; END LOOP; \
     EXCEPTION WHEN object_not_in_prerequisite_state OR insufficient_privilege THEN END; \
     PERFORM pg_catalog.set_config('async_pool.id', found, true); END$$",
    "SHOW async_pool.id",
];

/// The last id, if the statement has made one, and the values by the numbers of their sequences.
pub fn parse_ids(answer: &[u8]) -> (Option<SavedId>, Vec<(u32, i128)>) {
    let mut parts = str::from_utf8(answer).unwrap_or_default().split('/');
    let (last, stale) = (parts.next().and_then(|last| last.parse().ok()), parts.next().and_then(|id| id.parse().ok()));
    let drawn =
        |part: &str| part.split_once('=').and_then(|(number, value)| number.parse().ok().zip(value.parse().ok()));
    (
        last.map(|id| if stale == Some(id) { SavedId::Lost } else { SavedId::Known(id) }),
        parts.filter_map(drawn).collect(),
    )
}

/// SQL that gives the number of the sequence with that name.
pub fn finding_sequence(name: &[u8]) -> String {
    let digits = to_hex(name);
    format!(
        "SELECT pg_catalog.to_regclass(pg_catalog.convert_from(pg_catalog.decode('{digits}', 'hex'), pg_catalog.pg_client_encoding()))::oid"
    )
}

/// A pooler keeps these for each of its clients.
pub fn is_followed(name: &str) -> bool {
    matches!(name, "client_encoding" | "datestyle" | "timezone" | "standard_conforming_strings" | "application_name")
}

impl Pgsql {
    /// A pooler tells its client a random number in place of a process id. That is seldom small enough to be one.
    pub(super) fn has_impossible_pid(&self) -> bool {
        !(1..=1 << 22).contains(&self.announced_pid())
    }

    /// The same round trip tells whether the login may use PL/pgSQL.
    pub(super) fn confirm_pooler(&self) -> Outcome<bool> {
        let sql = "SELECT pg_catalog.concat(pg_catalog.pg_backend_pid(), '/', \
            (SELECT pg_catalog.has_language_privilege(oid, 'USAGE') FROM pg_catalog.pg_language WHERE lanname = 'plpgsql'))";
        let answer = self.run(sql)?.unwrap_or_default();
        let (pid, has_plpgsql) = answer.split_once('/').unwrap_or_default();
        self.state.lacks_plpgsql.set(has_plpgsql != "t");
        Ok(pid != self.announced_pid().to_string())
    }
}
