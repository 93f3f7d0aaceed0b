//! PostgreSQL's settings and stored code, and riders around a call of the stock driver's.

#![deny(unsafe_code)]

use super::connection::Pgsql;
use crate::libraries::libpq::{ACTIVE, IDLE, IN_TRANSACTION};
use crate::pdo::{
    driver::{
        contract::{DriverInfo, Outcome},
        riders::{Answer, Assignment, Listing, Rider, Riders, SettingsControl, from_hex, is_plain, to_hex},
    },
    rules::Literal,
};
use crate::sql::Effects;

/// Any change of a row gives it a new `xmin`. Objects below that number came with the server.
const VERSION: &str = "SELECT pg_catalog.concat(pg_catalog.count(*), '/', pg_catalog.sum(x::text::int8)) FROM (\
    SELECT xmin FROM pg_catalog.pg_proc WHERE oid >= 16384 UNION ALL SELECT xmin FROM pg_catalog.pg_rewrite WHERE oid >= 16384 \
    UNION ALL SELECT xmin FROM pg_catalog.pg_trigger WHERE NOT tgisinternal UNION ALL SELECT xmin FROM pg_catalog.pg_policy \
    UNION ALL SELECT xmin FROM pg_catalog.pg_operator WHERE oid >= 16384 UNION ALL SELECT xmin FROM pg_catalog.pg_cast WHERE oid >= 16384 \
    UNION ALL SELECT xmin FROM pg_catalog.pg_constraint WHERE conbin::text ~ ':funcid (1575|2559|2078|[0-9]{5,}) ' \
    UNION ALL SELECT xmin FROM pg_catalog.pg_attrdef WHERE adbin::text ~ ':funcid (1575|2559|2078|[0-9]{5,}) ') v(x)";

/// Calls of `currval`, `lastval`, `set_config`, `setseed` and the advisory locks, in a parsed expression.
const STATEFUL: &str = "':funcid (1575|2559|2078|1599|288[0-9]) '";

/// A function in C is taken to make no state. The text of an expression is got only where it is needed, because that takes
/// locks. Otherwise the names that it depends on stand in for it. No name shows which statements use an operator, a cast or a
/// domain, so their code is listed without one. Those of extensions are left out, or one opaque cast would pin every task.
fn listing() -> String {
    let uses = |class: &str| {
        format!(
            "(SELECT pg_catalog.string_agg(CASE refclassid WHEN 'pg_catalog.pg_proc'::regclass THEN refobjid::regproc::text || '()' \
             WHEN 'pg_catalog.pg_class'::regclass THEN refobjid::regclass::text END, ', ') \
             FROM pg_catalog.pg_depend WHERE classid = 'pg_catalog.{class}'::regclass AND objid = o.oid)"
        )
    };
    let code = |class: &str, tree: &str, text: &str| {
        format!("CASE WHEN {tree} ~ {STATEFUL} THEN {text} ELSE coalesce({}, '') END", uses(class))
    };
    let rule = code("pg_rewrite", "ev_action::text", "pg_catalog.pg_get_ruledef(oid)");
    let default = code("pg_attrdef", "adbin::text", "pg_catalog.pg_get_expr(adbin, adrelid)");
    let check = code("pg_constraint", "conbin::text", "pg_catalog.pg_get_constraintdef(oid)");
    let policy = code(
        "pg_policy",
        "pg_catalog.concat(polqual, polwithcheck)",
        "pg_catalog.concat(pg_catalog.pg_get_expr(polqual, polrelid), ';', pg_catalog.pg_get_expr(polwithcheck, polrelid))",
    );
    format!(
        "SELECT '', 'v', ({VERSION}) UNION ALL SELECT proname::text, 'c', CASE WHEN lanname IN ('c', 'internal') THEN '' \
         WHEN lanname NOT IN ('sql', 'plpgsql') THEN NULL WHEN prosrc = '' THEN pg_catalog.pg_get_functiondef(p.oid) ELSE prosrc END \
         FROM pg_catalog.pg_proc p JOIN pg_catalog.pg_language l ON l.oid = prolang WHERE p.oid >= 16384 \
         UNION ALL SELECT '', 'u', code FROM (SELECT tableoid, oid, oprcode::text || '()' FROM pg_catalog.pg_operator WHERE oid >= 16384 \
         UNION ALL SELECT tableoid, oid, castfunc::regproc::text || '()' FROM pg_catalog.pg_cast WHERE oid >= 16384 \
         UNION ALL SELECT 'pg_catalog.pg_type'::regclass, contypid, {check} FROM pg_catalog.pg_constraint o WHERE contypid >= 16384) a(class, id, code) \
         WHERE NOT EXISTS (SELECT FROM pg_catalog.pg_depend WHERE classid = class AND objid = id AND deptype = 'e') \
         UNION ALL SELECT '', 'l', evtfoid::regproc::text || '()' FROM pg_catalog.pg_event_trigger WHERE evtevent = 'login' \
         UNION ALL SELECT relname::text, kind, code FROM pg_catalog.pg_class c JOIN (\
         SELECT oid, 'u', '' FROM pg_catalog.pg_class WHERE oid >= 16384 AND relkind IN ('r', 'p', 'f', 'm') \
         UNION ALL SELECT ev_class, CASE ev_type WHEN '1' THEN 'u' ELSE 'w' END, CASE ev_type WHEN '1' THEN '' ELSE 'update ' END || {rule} \
         FROM pg_catalog.pg_rewrite o WHERE oid >= 16384 \
         UNION ALL SELECT tgrelid, 'w', tgfoid::regproc::text || '()' FROM pg_catalog.pg_trigger WHERE NOT tgisinternal \
         UNION ALL SELECT polrelid, 'u', {policy} FROM pg_catalog.pg_policy o \
         UNION ALL SELECT adrelid, 'w', {default} FROM pg_catalog.pg_attrdef o WHERE adbin::text ~ ':funcid (1575|2559|2078|[0-9]{{5,}}) ' \
         UNION ALL SELECT conrelid, 'w', {check} FROM pg_catalog.pg_constraint o WHERE conbin::text ~ ':funcid (1575|2559|2078|[0-9]{{5,}}) ' \
         UNION ALL SELECT inhparent, 'u', inhrelid::regclass::text FROM pg_catalog.pg_inherits \
         UNION ALL SELECT confrelid, 'w', 'update ' || conrelid::regclass::text FROM pg_catalog.pg_constraint \
         WHERE confdeltype IN ('c', 'n', 'd') OR confupdtype IN ('c', 'n', 'd')) d(id, kind, code) ON c.oid = id"
    )
}

fn quote(text: &[u8], encoding: &str) -> Literal {
    match is_plain(text) {
        true => format!("'{}'", String::from_utf8_lossy(text)).into(),
        false => format!("pg_catalog.convert_from(pg_catalog.decode('{}', 'hex'), '{encoding}')", to_hex(text)).into(),
    }
}

impl Pgsql {
    /// Sends them as one string, and notes their answers.
    fn run_riders(&self, before: &str, list: &mut [Rider], after: &str) -> Outcome {
        let all: Vec<_> = [before].into_iter().chain(list.iter().map(|rider| &*rider.sql)).chain([after]).collect();
        let answers = self.answers(&all.join(";"))?.into_iter().skip(usize::from(!before.is_empty()));
        list.iter_mut().zip(answers).for_each(|(rider, answer)| rider.answer = Some(answer));
        Ok(())
    }
}

impl SettingsControl for Pgsql {
    fn ask(&self, sql: &str) -> Outcome<Answer> {
        if self.transaction_status() != IN_TRANSACTION {
            return self.answers(sql).map(|answers| answers.concat());
        }
        let answers = self.answers(&format!("SAVEPOINT async_pool;{sql};RELEASE async_pool"));
        answers
            .map(|answers| answers.concat())
            .inspect_err(|_| drop(self.run("ROLLBACK TO async_pool;RELEASE async_pool")))
    }

    /// The stock driver cannot send them along, so they take round trips of their own.
    fn begin_riders(&self, riders: &mut Riders) {
        if !riders.postponed.is_empty()
            && let Err(reason) = self.run_riders("", &mut riders.postponed, "")
        {
            return riders.failure = (!self.status().is_lost).then_some(reason);
        }
        let is_bare_begin = riders.effects.contains(Effects::OPENS) && !riders.effects.contains(Effects::SEVERAL);
        riders.has_bracket = riders.shares_transaction && self.transaction_status() == IDLE && !is_bare_begin;
        if riders.has_bracket || !riders.ahead.is_empty() {
            riders.failure =
                self.run_riders(if riders.has_bracket { "BEGIN" } else { "" }, &mut riders.ahead, "").err();
        }
        if let Some(begin) = riders.begin.as_mut().filter(|_| riders.failure.is_none()) {
            riders.failure =
                self.run_riders("", std::slice::from_mut(begin), "").err().filter(|_| !self.status().is_lost);
        }
    }

    fn end_riders(&self, riders: &mut Riders, has_succeeded: bool) {
        let (status, has_run) = (self.transaction_status(), riders.failure.is_none());
        let closes = riders.has_bracket && status != IDLE && !(has_run && riders.effects.contains(Effects::BEGINS));
        let is_in_time = status == IN_TRANSACTION || status == IDLE && !riders.shares_transaction;
        if status == ACTIVE && closes {
            riders.failure = Some("behind a pooler, a statement that needs them must read all its rows at once".into());
        } else if has_run && has_succeeded && is_in_time && (closes || !riders.behind.is_empty()) {
            riders.failure = self.run_riders("", &mut riders.behind, if closes { "COMMIT" } else { "" }).err();
        }
        if closes && self.transaction_status() != IDLE {
            drop(self.run("ROLLBACK"));
        }
    }

    fn reading(&self, names: &[&str]) -> String {
        let read = |name| {
            format!(
                "pg_catalog.encode(pg_catalog.convert_to(pg_catalog.current_setting('{name}', true), 'UTF8'), 'hex')"
            )
        };
        format!("SELECT {}", names.iter().map(read).collect::<Vec<_>>().join(", "))
    }

    fn literal(&self, _: &str, value: Option<&[u8]>) -> Option<Literal> {
        let Some(digits) = value else { return Some("NULL".into()) };
        Some(quote(&from_hex(digits)?, "UTF8"))
    }

    fn show(&self, name: &str) -> Option<Literal> {
        // `SHOW` fails on a custom setting that the session has never named. Setting it makes it known, even if that is undone.
        let naming = format!(r#"SET LOCAL "{name}" TO DEFAULT;ROLLBACK TO async_pool;"#);
        let sql = format!(r#"{}SHOW "{name}""#, if name.contains('.') { &*naming } else { "" });
        let value = self.ask(&sql).ok()?.pop()??;
        self.with_setting(c"client_encoding", |encoding| quote(&value, &encoding.to_string_lossy()))
    }

    fn default_of(&self, _: &str) -> Option<Literal> {
        Some("NULL".into())
    }

    fn applying(&self, assignments: &[Assignment]) -> Vec<String> {
        let set = |Assignment { name, value, is_local }: &Assignment| {
            format!("pg_catalog.set_config('{name}', {}, {is_local})", value.as_deref().unwrap_or("NULL"))
        };
        // A query would fix these for its transaction, so they come first.
        let (modes, others): (Vec<_>, Vec<_>) = assignments
            .iter()
            .partition(|one| one.name.starts_with("transaction_") && &*one.name != "transaction_timeout");
        let modes = modes.into_iter().filter_map(|mode| Some(format!("SET {} = {}", mode.name, mode.value.as_ref()?)));
        let others: Vec<_> = others.into_iter().map(set).collect();
        modes.chain((!others.is_empty()).then(|| format!("SELECT {}", others.join(", ")))).collect()
    }

    fn changes_quoting(&self, name: &str, _: &str) -> bool {
        matches!(name, "client_encoding" | "standard_conforming_strings")
    }

    fn list_code(&self) -> Option<Outcome<Listing>> {
        Some(self.ask(&listing()).map(|answer| Listing::of(&answer, VERSION.into())))
    }
}
