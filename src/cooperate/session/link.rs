//! A call on a mysqli or `pg_*` connection, between the steps that give its task what is its own.

use super::{
    Session,
    outcome::Place,
    settings::Configurable,
    transaction::{self, Standing},
};
use crate::cooperate::texts::Text;
use crate::sql::Effects;
use crate::zend::{Result, Value};

pub trait Link: Configurable {
    const OUTCOME: Place;
    /// What to use in place of the server's last insert id.
    const ID_REMEDY: &str;

    /// Whether the last call has.
    fn has_failed(handle: &Value) -> bool;

    /// Whether the statement that has just run is certain to have replaced the server's last insert id.
    fn has_made_id(handle: &Value, text: &Text) -> bool;
}

/// `changes` are the settings that the call may change. It is `None` for a call that no setting bears on.
pub fn run<L: Link>(
    key: usize,
    handle: &Value,
    text: &Text,
    changes: Option<&[String]>,
    call: impl FnOnce(&Session) -> Result<()>,
) -> Result<()> {
    let (effects, before) = (text.effects, L::standing(handle));
    if before == Standing::Outside {
        transaction::note_abandoned(key);
    }
    transaction::check(key, before, effects)?;
    Session::with(key, |session| {
        let [insert_id, last_statement, last_select] = &session.traces;
        session.outcome.hand_over(&L::OUTCOME, handle);
        session.settings.is_changing.set(false);
        if let Some(changes) = changes.filter(|_| before != Standing::Failed)
            && session.settings.hand_over::<L>(handle, changes, effects.needs().is_empty() && !text.is_unnamed)?
        {
            last_statement.spoil();
            last_select.spoil();
        }
        let remedy = "Run both statements in one transaction, or give each task a connection of its own";
        if text.reads_id {
            insert_id.check("the server's last insert id", L::ID_REMEDY)?;
        }
        if text.is_unnamed {
            last_statement.check("the unnamed prepared statement", "Give it a name, or use pg_query_params()")?;
        }
        if effects.contains(Effects::AFTER_RUNS) {
            last_statement.check("the row count or the warnings of the last statement", remedy)?;
        }
        if effects.contains(Effects::AFTER_SELECTS) {
            last_select.check("FOUND_ROWS()", remedy)?;
        }

        let outcome = call(session);

        if effects.contains(Effects::RUNS) && !text.is_unnamed {
            last_statement.note_change(true);
            last_select.note_change(effects.contains(Effects::SELECTS));
        }
        if text.may_make_id() {
            insert_id.note_change(L::has_made_id(handle, text));
        }
        session.settings.is_changing.update(|is| is || effects.contains(Effects::AWAITS_TRANSACTION));
        transaction::follow(key, before, effects, L::standing(handle), outcome.is_err() || L::has_failed(handle));
        outcome
    })
}
