//! Passing a PostgreSQL session on: resetting it, and hiding what earlier tasks have drawn from sequences.
//!
//! `DISCARD SEQUENCES` hides that, but also throws away the values that a sequence with a `CACHE` has set aside for the
//! session. Where it would, we note what the session remembers instead, and compare with that before a task may read it.

use super::{layout::libpq, view::Pgsql};
use crate::cooperate::watch_notices;
use crate::libraries::libpq::IDLE;
use crate::pdo::driver::{
    contract::{Handle, Name, Outcome, Parting, Probe, Renewal, Session, parse_id},
    notes::{Drawn, Notes},
};
use crate::pool::{Nanos, SECOND};
use crate::runtime::now;
use crate::sql::{Effects, Sequence};

/// How long a database that was found ordinary is not looked at again.
const SURVEY_INTERVAL: Nanos = SECOND;

/// `lastval()` fails while there is none, which would abort a transaction and fill the server's log.
const PEEK_AT_ID: &str = "DO $$BEGIN PERFORM pg_catalog.set_config('async_pool.id', pg_catalog.lastval()::text, true); \
    EXCEPTION WHEN object_not_in_prerequisite_state OR insufficient_privilege THEN \
    PERFORM pg_catalog.set_config('async_pool.id', '', true); END$$;";

/// What `DISCARD ALL` does, but for plans and sequences.
const RESET: &str = "RESET ALL;CLOSE ALL;SET SESSION AUTHORIZATION DEFAULT;UNLISTEN *;\
    SELECT pg_catalog.pg_advisory_unlock_all();DISCARD TEMP;";

/// Leaves its findings in the setting `async_pool.id`. Each look at a sequence takes a lock, hence the two limits.
fn survey(then_clear: bool) -> String {
    format!(
        "DO $$DECLARE s record; last text := ''; drawn text := ''; keeps bool := false; \
           patience text := pg_catalog.current_setting('lock_timeout'); \
           caches bool := EXISTS (SELECT FROM pg_catalog.pg_sequence WHERE seqcache > 1); \
           greets bool := EXISTS (SELECT FROM pg_catalog.pg_event_trigger WHERE evtevent = 'login' AND evtenabled <> 'D'); \
         BEGIN \
           BEGIN last := pg_catalog.lastval(); \
           EXCEPTION WHEN object_not_in_prerequisite_state OR insufficient_privilege THEN END; \
           IF caches AND last <> '' AND (SELECT pg_catalog.count(*) FROM pg_catalog.pg_sequence) <= 1000 THEN \
             PERFORM pg_catalog.set_config('lock_timeout', '100ms', true); \
             FOR s IN SELECT seqrelid, seqcache FROM pg_catalog.pg_sequence LOOP \
               BEGIN drawn := drawn || s.seqrelid || '=' || pg_catalog.currval(s.seqrelid) || ','; \
                 keeps := keeps OR s.seqcache > 1; \
               EXCEPTION WHEN object_not_in_prerequisite_state OR insufficient_privilege OR feature_not_supported THEN END; \
             END LOOP; \
             PERFORM pg_catalog.set_config('lock_timeout', patience, true); \
           END IF; \
           IF {then_clear} AND NOT keeps THEN DISCARD SEQUENCES; END IF; \
           PERFORM pg_catalog.set_config('async_pool.id', pg_catalog.concat_ws('/', caches, greets, keeps, last, drawn), true); \
         END$$;"
    )
}

struct Findings {
    has_login_trigger: bool,
    /// The last value, if the current visitor has drawn it.
    own_id: Option<i128>,
}

impl Notes {
    fn is_ordinary(&self) -> bool {
        now() < self.ordinary_until.get() && !self.has_residue()
    }

    fn take_in(&self, answer: &str, has_cleared: bool) -> Outcome<Findings> {
        let [caches, greets, keeps, last, values] = answer.split('/').collect::<Vec<_>>()[..] else {
            return Err(format!("the server described its sequences as {answer:?}"));
        };
        let last = (!last.is_empty()).then(|| parse_id(last)).transpose()?;
        let drawn = Drawn { last, values: values.split_terminator(',').map(str::to_owned).collect() };
        let is_foreign = |residue: &Drawn| residue.last == last && drawn.values.is_subset(&residue.values);
        let own_id = last.filter(|_| !self.residue.borrow().as_ref().is_some_and(is_foreign));
        if has_cleared {
            self.residue.replace((keeps == "t").then_some(drawn));
        }
        self.ordinary_until.set(if caches == "t" || greets == "t" { 0 } else { now() + SURVEY_INTERVAL });
        Ok(Findings { has_login_trigger: greets == "t", own_id })
    }
}

/// `None` for text that could end the literal.
fn literal(text: &[u8]) -> Option<String> {
    str::from_utf8(text).ok().filter(|text| !text.contains(['\'', '\\', '\0'])).map(|text| format!("'{text}'"))
}

impl Pgsql {
    fn survey(&self, notes: &Notes, then_clear: bool) -> Outcome<Findings> {
        let answer = self.try_to_run(&survey(then_clear), "SHOW async_pool.id")?;
        notes.take_in(&answer.unwrap_or_default(), then_clear)
    }

    fn peek_at_id(&self, then: &str) -> Outcome<Option<i128>> {
        let id = self.run(format!("{PEEK_AT_ID}{then}SHOW async_pool.id"))?;
        id.filter(|id| !id.is_empty()).map(|id| parse_id(&id)).transpose()
    }

    fn discard_sequences(&self, notes: &Notes) -> Outcome {
        self.run("DISCARD SEQUENCES")?;
        notes.residue.take();
        Ok(())
    }

    /// Whether `currval()` of that sequence would give nothing that the residue has.
    fn is_own(&self, sequence: Sequence, residue: &Drawn) -> Outcome<bool> {
        let name = match sequence {
            Sequence::Named(name) => literal(name),
            Sequence::Owned(table, column) => (literal(table).zip(literal(column)))
                .map(|(table, column)| format!("pg_catalog.pg_get_serial_sequence({table}, {column})")),
            Sequence::Computed => None,
        };
        let Some(name) = name else { return Ok(false) };
        let known: Vec<_> = residue.values.iter().filter_map(|value| value.split('=').next()).collect();
        let ask = format!(
            "SELECT pg_catalog.set_config('async_pool.id', coalesce((SELECT s || '=' || pg_catalog.currval(s) \
             FROM CAST(pg_catalog.to_regclass({name}) AS oid) s WHERE s IN ({})), ''), true);",
            known.join(",")
        );
        Ok(!residue.values.contains(&self.try_to_run(&ask, "SHOW async_pool.id")?.unwrap_or_default()))
    }

    /// Its second result with rows is a report for `finish_reset`. A newer PgBouncer's own statements must stay.
    pub(super) fn reset_text(notes: &Notes, plans: &[Handle]) -> String {
        let name = |plan: &Handle| {
            if let Name::Statement(name) = &plan.0 { name.to_str().ok().map(str::to_owned) } else { None }
        };
        // The driver makes these names of letters, digits and underscores.
        let kept = plans.iter().filter_map(name).collect::<Vec<_>>().join(",");
        let sequences = if notes.is_ordinary() { "DISCARD SEQUENCES;".into() } else { survey(true) };
        format!(
            "{RESET}{sequences}SELECT pg_catalog.concat(pg_catalog.current_setting('async_pool.id', true), '|', \
             pg_catalog.string_agg('DEALLOCATE ' || pg_catalog.quote_ident(name), ';')) \
             FROM pg_catalog.pg_prepared_statement() WHERE from_sql OR name <> ALL ('{{{kept}}}') AND name NOT LIKE 'PGBOUNCER%'"
        )
    }

    /// Says whether the database has a login trigger.
    pub(super) fn finish_reset(&self, notes: &Notes, report: &str) -> Outcome<bool> {
        let (findings, closing) = report.split_once('|').ok_or("the reset has given no report")?;
        if !closing.is_empty() {
            self.run(closing)?;
        }
        Ok(!findings.is_empty() && notes.take_in(findings, true)?.has_login_trigger)
    }

    fn reset_keeping(&self, notes: &Notes, plans: &[Handle]) -> Outcome<bool> {
        self.finish_reset(notes, &self.run(Self::reset_text(notes, plans))?.unwrap_or_default())
    }

    pub(super) fn drop_notifications(&self) {
        // SAFETY: each notification is ours to free.
        unsafe {
            while let Some(notification) = (libpq().PQnotifies)(self.server()).as_mut() {
                (libpq().PQfreemem)(notification);
            }
        }
    }

    fn log_in_again(&self, notes: &Notes) -> Outcome<Renewal> {
        notes.residue.take();
        // SAFETY: libpq is given its own connection.
        unsafe { (libpq().PQreset)(self.server()) };
        if self.facts().is_lost { Err(self.error()) } else { Ok(Renewal::NewSession) }
    }
}

impl Session for Pgsql {
    /// Only a new login runs a login trigger, or undoes `Effects::PERMANENT`. The old session gives up its locks first.
    fn reset(&self, notes: &Notes, history: Effects, plans: &[Handle]) -> Outcome<Renewal> {
        if self.status() != IDLE {
            self.end_transaction()?;
        }
        let outcome = (!plans.is_empty() || !notes.is_ordinary()).then(|| self.reset_keeping(notes, plans));
        let (renewal, has_login_trigger) = match outcome {
            Some(Ok(has_login_trigger)) => (Renewal::KeptPlans, has_login_trigger),
            Some(Err(reason)) if self.facts().is_lost => return Err(reason),
            // After a failure, nothing is known of login triggers, which came with version 17.
            _ => {
                self.run("DISCARD ALL")?;
                notes.residue.take();
                (Renewal::LostPlans, outcome.is_some() && self.version() >= 170_000)
            }
        };
        if has_login_trigger || history.contains(Effects::PERMANENT) {
            return self.log_in_again(notes);
        }
        self.restore_greeting(notes)?;
        self.drop_notifications();
        Ok(renewal)
    }

    fn prepare_for_pool(&self, notes: &Notes, is_kept: bool) {
        // SAFETY: it is libpq's connection.
        unsafe { watch_notices(self.server()) };
        self.note_greeting(notes, is_kept);
    }

    fn send_parting(&self, notes: &Notes, parting: &Parting) -> Option<Renewal> {
        self.send_reset(notes, parting)
    }

    fn read_parting(&self, notes: &Notes) -> Outcome<bool> {
        self.read_reset(notes).map(|()| true)
    }

    fn server_id(&self, notes: &Notes, then_clear: bool) -> Outcome<Option<i128>> {
        if then_clear && notes.is_ordinary() {
            return self.peek_at_id("DISCARD SEQUENCES;");
        }
        if !then_clear {
            let (id, foreign) = (self.peek_at_id("")?, notes.residue.borrow().as_ref().and_then(|drawn| drawn.last));
            if id.is_none() || id != foreign {
                return Ok(id);
            }
        }
        match self.survey(notes, then_clear) {
            Err(_) if !notes.has_residue() => self.peek_at_id("DISCARD SEQUENCES;"),
            outcome => outcome.map(|findings| findings.own_id),
        }
    }

    fn clear_server_id(&self, notes: &Notes) -> Outcome {
        if !notes.is_ordinary() && self.survey(notes, true).is_ok() { Ok(()) } else { self.discard_sequences(notes) }
    }

    fn screen_ids(&self, notes: &Notes, may_have_drawn: bool, sequences: &[Sequence]) -> Outcome<bool> {
        let Some(residue) = notes.residue.borrow().clone().filter(|_| !self.has_failed_transaction()) else {
            return Ok(true);
        };
        if !may_have_drawn || self.server_id(notes, false)?.is_none() {
            return self.discard_sequences(notes).map(|()| true);
        }
        sequences.iter().try_fold(true, |so_far, sequence| Ok(so_far && self.is_own(*sequence, &residue)?))
    }
}
