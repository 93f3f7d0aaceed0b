//! Passing a PostgreSQL session on: resetting it, and hiding what earlier tasks have drawn from sequences.
//!
//! `DISCARD SEQUENCES` hides that, but also throws away the values that a sequence with a `CACHE` has set aside for the
//! session. Where it would, we note what the session remembers instead, and compare with that before a task may read it.

#![deny(unsafe_code)]

use super::{commands::closing_command, connection::Pgsql};
use crate::libraries::libpq::IDLE;
use crate::pdo::driver::contract::{DriverInfo, Name, Outcome, PreparedName, parse_id};
use crate::pdo::driver::session::{DeferredReset, ResetOutcome, Resumption, SessionControl};
use crate::pool::{Nanos, SECOND};
use crate::runtime::now;
use crate::sql::{Effects, Sequence};
use crate::zend::Value;

/// How long what was found of a database is trusted.
const SURVEY_INTERVAL: Nanos = SECOND;

/// `lastval()` fails while there is none, which would abort a transaction and fill the server's log.
const PEEK_AT_ID: &str = "DO $$BEGIN PERFORM pg_catalog.set_config('async_pool.id', pg_catalog.lastval()::text, true); \
    EXCEPTION WHEN object_not_in_prerequisite_state OR insufficient_privilege THEN \
    PERFORM pg_catalog.set_config('async_pool.id', '', true); END$$;";

/// What `DISCARD ALL` does, but for prepared statements and sequences.
const RESET: &str = "RESET ALL;CLOSE ALL;SET SESSION AUTHORIZATION DEFAULT;UNLISTEN *;\
    SELECT pg_catalog.pg_advisory_unlock_all();DISCARD TEMP;";

const HAS_LOGIN_TRIGGER: &str =
    "EXISTS (SELECT FROM pg_catalog.pg_event_trigger WHERE evtevent = 'login' AND evtenabled <> 'D')";

/// An expression whose value `Overview::parse` takes.
fn overview() -> String {
    format!(
        "pg_catalog.concat((SELECT pg_catalog.string_agg(seqrelid::text, ',') FROM pg_catalog.pg_sequence WHERE seqcache > 1), '/', \
         {HAS_LOGIN_TRIGGER})"
    )
}

/// Leaves its findings in the setting `async_pool.id`, with a new overview unless it is given the sequences that have a cache. It looks at
/// the others only if the session has drawn from one of those, or `lists_all` says so. Each look takes a lock, hence the two limits.
fn survey(cached: Option<&str>, lists_all: bool, then_clear: bool) -> String {
    let overview = cached.map_or_else(overview, |_| "''".into());
    let cached = cached.map_or("pg_catalog.split_part(overview, '/', 1)".into(), |list| format!("'{list}'"));
    let undrawn = "WHEN object_not_in_prerequisite_state OR insufficient_privilege";
    format!(
        "DO $$DECLARE s oid; last text := ''; drawn text := ''; keeps bool := false; patience text; overview text := {overview}; \
           cached oid[] := pg_catalog.string_to_array({cached}, ','); \
         BEGIN \
           BEGIN last := pg_catalog.lastval(); EXCEPTION {undrawn} THEN END; \
           IF last <> '' AND pg_catalog.cardinality(cached) BETWEEN 1 AND 1000 THEN \
             patience := pg_catalog.current_setting('lock_timeout'); \
             PERFORM pg_catalog.set_config('lock_timeout', '100ms', true); \
             FOREACH s IN ARRAY cached LOOP \
               BEGIN keeps := pg_catalog.currval(s) IS NOT NULL; EXCEPTION {undrawn} OR feature_not_supported OR internal_error THEN END; \
               EXIT WHEN keeps; \
             END LOOP; \
             IF keeps OR {lists_all} THEN \
               IF (SELECT pg_catalog.count(*) FROM pg_catalog.pg_sequence) > 1000 THEN keeps := false; ELSE \
                 FOR s IN SELECT seqrelid FROM pg_catalog.pg_sequence LOOP \
                   BEGIN drawn := drawn || s || '=' || pg_catalog.currval(s) || ','; EXCEPTION {undrawn} OR feature_not_supported THEN END; \
                 END LOOP; \
               END IF; \
             END IF; \
             PERFORM pg_catalog.set_config('lock_timeout', patience, true); \
           END IF; \
           IF {then_clear} AND NOT keeps THEN DISCARD SEQUENCES; END IF; \
           PERFORM pg_catalog.set_config('async_pool.id', pg_catalog.concat_ws('/', keeps, last, drawn, overview), true); \
         END$$;"
    )
}

/// What a database has that a change of task or a reset must allow for.
pub struct Overview {
    /// The numbers of the sequences that have a cache, with commas between them.
    cached: String,
    has_login_trigger: bool,
    trusted_until: Nanos,
}

impl Overview {
    fn parse(text: &str) -> Option<Self> {
        let (cached, has_trigger) = text.split_once('/')?;
        let is_list = cached.bytes().all(|byte| byte.is_ascii_digit() || byte == b',');
        let trusted_until = now() + SURVEY_INTERVAL;
        is_list.then(|| Self { cached: cached.into(), has_login_trigger: has_trigger == "t", trusted_until })
    }
}

/// What `lastval()` and `currval()` would give.
#[derive(Clone)]
pub struct SequenceValues {
    pub last: Option<i128>,
    /// Each is a sequence's number, an equals sign and its value.
    pub values: foldhash::HashSet<String>,
}

/// `None` for text that could end the literal.
fn literal(text: &[u8]) -> Option<String> {
    str::from_utf8(text).ok().filter(|text| !text.contains(['\'', '\\', '\0'])).map(|text| format!("'{text}'"))
}

impl Pgsql {
    /// `None` unless it has a recent one.
    fn with_overview<T>(&self, read: impl FnOnce(&Overview) -> T) -> Option<T> {
        self.state.overview.borrow().as_ref().filter(|overview| now() < overview.trusted_until).map(read)
    }

    fn is_ordinary(&self) -> bool {
        self.with_overview(|found| found.cached.is_empty() && !found.has_login_trigger) == Some(true)
            && !self.has_foreign_sequences()
    }

    fn survey_text(&self, then_clear: bool) -> String {
        let cached = self.with_overview(|found| found.cached.clone());
        survey(cached.as_deref(), self.has_foreign_sequences(), then_clear)
    }

    /// Returns the last value, if the last task has drawn it.
    fn take_in(&self, answer: &str, has_cleared: bool) -> Outcome<Option<i128>> {
        let [keeps, last, values, overview] = answer.splitn(4, '/').collect::<Vec<_>>()[..] else {
            return Err(format!("the server described its sequences as {answer:?}"));
        };
        let last = (!last.is_empty()).then(|| parse_id(last)).transpose()?;
        let drawn = SequenceValues { last, values: values.split_terminator(',').map(str::to_owned).collect() };
        let is_foreign = |foreign_sequences: &SequenceValues| {
            foreign_sequences.last == last && drawn.values.is_subset(&foreign_sequences.values)
        };
        let own_id = last.filter(|_| !self.state.foreign_sequences.borrow().as_ref().is_some_and(is_foreign));
        if has_cleared {
            self.state.foreign_sequences.replace((keeps == "t").then_some(drawn));
        }
        self.note_overview(overview);
        Ok(own_id)
    }

    fn survey(&self, then_clear: bool) -> Outcome<Option<i128>> {
        if self.state.lacks_plpgsql.get() {
            return Err("the login may not use PL/pgSQL".into());
        }
        let answer = self.try_to_run(&self.survey_text(then_clear), "SHOW async_pool.id")?;
        self.take_in(&answer.unwrap_or_default(), then_clear)
    }

    fn peek_at_id(&self, then: &str) -> Outcome<Option<i128>> {
        let id = match self.state.lacks_plpgsql.get() {
            true => {
                let id = self.try_to_run(
                    "SELECT pg_catalog.set_config('async_pool.id', pg_catalog.lastval()::text, true);",
                    "SHOW async_pool.id",
                );
                self.run(then).map(|_| id.unwrap_or_default())?
            }
            false => self.run(format!("{PEEK_AT_ID}{then}SHOW async_pool.id"))?,
        };
        id.filter(|id| !id.is_empty()).map(|id| parse_id(&id)).transpose()
    }

    fn discard_sequences(&self) -> Outcome {
        self.run("DISCARD SEQUENCES")?;
        self.state.foreign_sequences.take();
        Ok(())
    }

    /// Whether `currval()` of that sequence would give nothing that earlier tasks have drawn.
    fn is_own(&self, sequence: Sequence, foreign_sequences: &SequenceValues) -> Outcome<bool> {
        let name = match sequence {
            Sequence::Named(name) => literal(name),
            Sequence::Owned(table, column) => (literal(table).zip(literal(column)))
                .map(|(table, column)| format!("pg_catalog.pg_get_serial_sequence({table}, {column})")),
            Sequence::Computed => None,
        };
        let Some(name) = name else { return Ok(false) };
        let known: Vec<_> = foreign_sequences.values.iter().filter_map(|value| value.split('=').next()).collect();
        let ask = format!(
            "SELECT pg_catalog.set_config('async_pool.id', coalesce((SELECT s || '=' || pg_catalog.currval(s) \
             FROM CAST(pg_catalog.to_regclass({name}) AS oid) s WHERE s IN ({})), ''), true);",
            known.join(",")
        );
        Ok(!foreign_sequences.values.contains(&self.try_to_run(&ask, "SHOW async_pool.id")?.unwrap_or_default()))
    }

    /// Its second result with rows is a report for `finish_reset`, with the prepared statements that we have not known of.
    ///
    /// Listing those costs a little for each cached plan. So where there are many, the report also says whether any function could have
    /// prepared one. If none can, they are listed only now and then, and after SQL that we cannot read.
    pub(super) fn reset_text(&self, history: Effects, closing: Option<&[PreparedName]>) -> String {
        let is_statement = |prepared: &&PreparedName| matches!(prepared.0, Name::Statement(_));
        let commands = |all: &[PreparedName]| all.iter().filter(is_statement).map(closing_command).collect();
        let closing: String = closing.map_or_else(|| "DEALLOCATE ALL;".into(), commands);
        let (sequences, findings) = match (self.is_ordinary(), self.state.lacks_plpgsql.get()) {
            (true, _) => ("DISCARD SEQUENCES;".into(), "''".into()),
            (false, true) => ("DISCARD SEQUENCES;".into(), format!("'f///', {}", overview())),
            (false, false) => (self.survey_text(true), "pg_catalog.current_setting('async_pool.id', true)".into()),
        };
        // Merely planning the search of the functions costs more than listing a few.
        let with_many = match self.state.has_many_prepared.get() {
            true => {
                "EXISTS (SELECT FROM pg_catalog.pg_proc WHERE oid >= 16384 AND prolang NOT IN (12, 13) \
                 AND (prosrc ILIKE '%prepare%' OR prosrc ILIKE '%exec%'))::text"
            }
            false => "'many'",
        };
        let strays = match history.contains(Effects::UNREADABLE) || now() >= self.state.next_listing.get() {
            true => format!(
                "CASE WHEN pg_catalog.count(*) < 32 THEN 'few' ELSE {with_many} END, '|', \
                 pg_catalog.string_agg('DEALLOCATE ' || pg_catalog.quote_ident(name), ';') FILTER (WHERE from_sql OR name LIKE 'pdo%')) \
                 FROM pg_catalog.pg_prepared_statement()"
            ),
            false => "'|')".into(),
        };
        format!("{RESET}{closing}{sequences}SELECT pg_catalog.concat({findings}, '|', {strays}")
    }

    /// Says whether the database has a login trigger.
    pub(super) fn finish_reset(&self, report: &str) -> Outcome<bool> {
        let [findings, may_prepare, closing] = report.splitn(3, '|').collect::<Vec<_>>()[..] else {
            return Err("the reset has given no report".into());
        };
        if !may_prepare.is_empty() {
            self.state.has_many_prepared.set(may_prepare != "few");
            self.state.next_listing.set(if may_prepare == "false" { now() + SURVEY_INTERVAL } else { 0 });
        }
        if !closing.is_empty() {
            self.run(closing)?;
        }
        if !findings.is_empty() {
            self.take_in(findings, true)?;
        }
        // A change of the schema has dropped the overview since the reset was sent, and may have made such a trigger.
        Ok(self.state.overview.borrow().as_ref().is_none_or(|overview| overview.has_login_trigger))
    }

    fn reset_keeping(&self, history: Effects, closing: Option<&[PreparedName]>) -> Outcome<bool> {
        self.finish_reset(&self.run(self.reset_text(history, closing))?.unwrap_or_default())
    }

    fn log_in_again(&self) -> Outcome<ResetOutcome> {
        self.state.foreign_sequences.take();
        self.reset_connection().map(|()| ResetOutcome::NewSession)
    }
}

impl SessionControl for Pgsql {
    /// Only a new login runs a login trigger, or undoes `Effects::PERMANENT`. The old session gives up its locks first.
    fn reset(&self, history: Effects, closing: Option<&[PreparedName]>) -> Outcome<ResetOutcome> {
        if self.transaction_status() != IDLE {
            self.end_transaction()?;
        }
        // A reset would reach another client's session. A pooler cleans the one of a client that leaves, if that had its own.
        if self.is_behind_pooler() {
            self.drop_notifications();
            return if history.contains(Effects::SESSION) {
                self.log_in_again()
            } else {
                Ok(ResetOutcome::KeptPrepared)
            };
        }
        // We cannot tell which of them the script has closed.
        let closing = closing.filter(|_| !history.contains(Effects::DROPS_PREPARED));
        let outcome = (closing.is_some() || !self.is_ordinary()).then(|| self.reset_keeping(history, closing));
        let (reset, has_login_trigger) = match outcome {
            Some(Ok(has_login_trigger)) if closing.is_some() => (ResetOutcome::KeptPrepared, has_login_trigger),
            Some(Ok(has_login_trigger)) => (ResetOutcome::LostPrepared, has_login_trigger),
            Some(Err(reason)) if self.status().is_lost => return Err(reason),
            // After a failure, nothing is known of login triggers, which came with version 17.
            _ => {
                self.run("DISCARD ALL")?;
                self.state.foreign_sequences.take();
                (ResetOutcome::LostPrepared, outcome.is_some() && self.version() >= 170_000)
            }
        };
        if has_login_trigger || history.contains(Effects::PERMANENT) {
            return self.log_in_again();
        }

        self.drop_notifications();
        Ok(reset)
    }

    fn reconnect(&self, _: &Value) -> Outcome {
        self.log_in_again().map(drop)
    }

    fn prepare_for_pool(&self, is_kept: bool) {
        self.watch_notices();
        self.state.login_spelling.replace(Some(self.spelling()));
        // The reset of a kept connection cannot wait for the answer.
        self.state
            .is_behind_pooler
            .set((is_kept || self.has_impossible_pid()) && self.confirm_pooler().unwrap_or(false));
    }

    fn look_for_pooler(&self, known: Option<bool>) -> bool {
        let is_behind = self.is_behind_pooler() || known.unwrap_or_else(|| self.confirm_pooler().unwrap_or(false));
        self.state.is_behind_pooler.set(is_behind);
        is_behind
    }

    fn send_deferred_reset(&self, deferred: &DeferredReset) -> Outcome<ResetOutcome> {
        self.send_reset(deferred)
    }

    fn read_deferred_reset(&self) -> Outcome<Option<Resumption>> {
        self.read_reset().map(Some)
    }

    fn server_id(&self, then_clear: bool) -> Outcome<Option<i128>> {
        if then_clear && self.is_ordinary() {
            return self.peek_at_id("DISCARD SEQUENCES;");
        }
        if !then_clear {
            let (id, foreign) =
                (self.peek_at_id("")?, self.state.foreign_sequences.borrow().as_ref().and_then(|drawn| drawn.last));
            if id.is_none() || id != foreign {
                return Ok(id);
            }
        }
        match self.survey(then_clear) {
            Err(_) if !self.has_foreign_sequences() => self.peek_at_id("DISCARD SEQUENCES;"),
            outcome => outcome,
        }
    }

    fn clear_server_id(&self) -> Outcome {
        if !self.is_ordinary() && self.survey(true).is_ok() { Ok(()) } else { self.discard_sequences() }
    }

    /// An old overview will do, because `asking_for_overview` rides along. At worst a new sequence loses its cached values once.
    fn lending_id(&self, id: i128) -> Option<String> {
        let has_no_caches = self.state.overview.borrow().as_ref().is_some_and(|overview| overview.cached.is_empty());
        (id == 0 && has_no_caches && !self.has_foreign_sequences()).then(|| "DISCARD SEQUENCES".into())
    }

    fn asking_for_overview(&self) -> Option<String> {
        self.with_overview(|_| ()).is_none().then(|| format!("SELECT {}", overview()))
    }

    fn note_overview(&self, text: &str) {
        if let Some(overview) = Overview::parse(text) {
            self.state.overview.replace(Some(overview));
        }
    }

    fn check_ids(&self, may_have_drawn: bool, sequences: &[Sequence]) -> Outcome<bool> {
        let Some(foreign_sequences) =
            self.state.foreign_sequences.borrow().clone().filter(|_| !self.has_failed_transaction())
        else {
            return Ok(true);
        };
        if !may_have_drawn || self.server_id(false)?.is_none() {
            return self.discard_sequences().map(|()| true);
        }
        sequences.iter().try_fold(true, |so_far, sequence| Ok(so_far && self.is_own(*sequence, &foreign_sequences)?))
    }
}
