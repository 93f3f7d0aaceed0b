//! Preparing a pooled PDO's statement on a connection: for the first time, and again whenever it moves.

use super::{
    lender::{Borrower, Lender},
    roaming::{Origin, Roaming},
    whole::Statement,
};
use crate::pdo::{
    connection::{Connection, Loan, Waited},
    ffi::{Draft, EMULATE_PREPARES, Failure, Hooked, Part, Stmt, throw},
    rules::{Preparing, Tolerance, Typing},
};
use crate::sql::Effects;
use crate::zend::{Shared, Thrown, Value};

struct Prepared {
    draft: Draft,
    loan: Option<Loan>,
    origin: Origin,
}

/// The inner error is the driver's, which PDO is to report.
type Attempt<T> = Waited<Result<T, Failure>>;

impl Roaming {
    fn prepare(
        &self,
        stmt: Stmt,
        borrower: &dyn Borrower,
        connection: &Connection,
        effects: Effects,
    ) -> Attempt<Prepared> {
        let (link, rules, cache) = (connection.link(), connection.rules(), self.lender.cache());
        borrower.note_attempt(connection, effects);
        let can_share = link.can_share_plan(&self.options);
        let uses_cache = can_share && cache.size() > 0 && !self.avoids_cache.get();
        let (loan, origin) = if uses_cache && rules.may_cache(effects, connection.record().history()) {
            (cache.look_up(connection.channel(), &self.cache_key(stmt.sql())), Origin::Cache)
        } else {
            (can_share.then(|| self.take_plan_on(connection)).flatten(), Origin::Own)
        };
        let handle = loan.as_ref().and_then(Loan::handle);
        let (loan, mut draft) = (loan.filter(|_| handle.is_some()), None);
        link.dbh().start_call_for(self.lender.dbh());
        let mut prepare = || draft = Draft::prepare(link, stmt, &self.options, handle.as_ref());
        let outcome = if handle.is_some() || rules.preparing == Preparing::Deferred {
            prepare();
            Ok(())
        } else {
            connection
                .run(borrower.visitor(), rules.effects_of_preparing(effects), |_| {
                    prepare();
                    true
                })
                .map(drop)
        };
        let Some(draft) = draft else { return outcome.and_then(|()| Err(Part::session_is_gone())) };
        let failure = match outcome.and_then(|()| draft.prepared()) {
            Ok(Some(part)) => {
                self.has_borrowed.set(handle.is_some());
                let is_once = origin == Origin::Own && handle.is_none() && !self.has_run.get() && part.run_unnamed();
                return Ok(Ok(Prepared { draft, loan, origin: if is_once { Origin::Once } else { origin } }));
            }
            Ok(None) => Ok(link.failure()),
            Err(thrown) => Err(thrown),
        };
        discard(draft, loan, connection);
        failure.inspect(|failure| connection.visits().note_failure(failure)).map(Err)
    }
}

fn discard(draft: Draft, loan: Option<Loan>, connection: &Connection) {
    if let Some(part) = draft.part() {
        connection.dispose(part.clone(), loan, connection.epoch(), None);
    }
}

#[cold]
pub fn refuse_nested_move() -> Thrown {
    throw("HY000", "Cannot execute a statement of a pooled PDO from inside one of its own calls")
}

/// What `prepare()` and `query()` do on a pooled PDO.
pub fn prepare_roaming(stmt: Stmt, lender: Shared<dyn Lender>, borrower: &dyn Borrower, options: Value) -> Attempt<()> {
    let held = borrower.connection_for_preparing(stmt.sql())?;
    let (connection, roaming) = (&held.connection, Roaming::new(lender, options));
    let effects = connection.classify(stmt.sql());
    // Oracle's MySQL cannot prepare SHOW WARNINGS, and the attempt would replace the warnings.
    let must_emulate = effects.contains(Effects::READS_WARNINGS) && !stmt.sql().iter().any(|byte| b"?:".contains(byte));
    let prepare = || roaming.prepare(stmt, borrower, connection, effects);
    let Prepared { draft, loan, origin } =
        match if must_emulate { emulating(true, connection, prepare) } else { prepare() }? {
            Ok(prepared) => prepared,
            Err(failure) => return Ok(Err(failure)),
        };
    roaming.origin.set(origin);
    let statement = Statement::new(connection.clone(), connection.epoch(), Some(roaming));
    statement.effects.set(Some(effects));
    statement.loan.replace(loan);
    let hooked = Hooked::create(stmt, draft, statement).ok_or_else(Part::session_is_gone)?;
    if let Some(statement) = hooked.hooks::<Statement>() {
        statement.keep_plan(hooked, connection, None);
    }
    Ok(Ok(()))
}

impl Statement {
    /// Takes charge of a plan that the driver has just made.
    #[inline]
    pub fn keep_plan(&self, hooked: Hooked, connection: &Connection, tolerances: Option<Box<[Tolerance]>>) {
        let Some(roaming) = &self.roaming else { return };
        let Some(handle) = hooked.part().take_new_plan() else { return };
        let loan = Loan::of_new(connection.channel(), handle, self.epoch.get());
        if let (Some(loan), Origin::Cache) = (&loan, roaming.origin.get()) {
            roaming.lender.cache().insert(&roaming.cache_key(hooked.stmt.sql()), loan);
            let known =
                tolerances.map(Typing::Inferred).or_else(|| roaming.variant.borrow().clone().map(Typing::Adapted));
            loan.with_typing(|typing| *typing = known.unwrap_or_default());
        }
        self.loan.replace(loan);
    }

    #[inline]
    pub fn is_ready_on(&self, hooked: Hooked, roaming: &Roaming, connection: &Connection) -> bool {
        self.connection.borrow().is(connection)
            && self.has_session(hooked)
            && self.loan.peek(Loan::is_valid) != Some(false)
            && !(roaming.origin.get() == Origin::Once && roaming.has_run.get())
    }

    /// False if the statement has failed, and has an error for PDO to report.
    pub fn prepare_again(
        &self,
        hooked: Hooked,
        roaming: &Roaming,
        borrower: &dyn Borrower,
        connection: &Shared<Connection>,
    ) -> Waited<bool> {
        let effects = self.effects(hooked, connection);
        let prepare = || roaming.prepare(hooked.stmt, borrower, connection, effects);
        let Prepared { draft, loan, origin } = match emulating(hooked.stmt.is_emulated(), connection, prepare)? {
            Ok(prepared) => prepared,
            Err(failure) => {
                hooked.stmt.set_code(failure.code());
                self.failure.set(failure);
                return Ok(false);
            }
        };
        let (former_part, _former_object) = match hooked.replace_part(draft) {
            Ok(former) => former,
            Err(draft) => {
                discard(draft, loan, connection);
                return Err(refuse_nested_move());
            }
        };
        let (former, former_epoch) =
            (self.connection.replace(connection.clone()), self.epoch.replace(connection.epoch()));
        let is_reusable = roaming.origin.replace(origin) == Origin::Own
            && !former.rules().has_local_plans()
            && !former_part.has_cursor();
        let mut former_loan = self.loan.replace(loan);
        if let Some(loan) = former_loan.take_if(|loan| is_reusable && loan.is_valid()) {
            roaming.keep_for_later(loan);
        }
        self.keep_plan(hooked, connection, None);
        former.dispose(former_part, former_loan, former_epoch, Some(effects));
        Ok(true)
    }
}

/// A statement's parameters are numbered for the way in which it was first prepared, whatever this task has chosen since.
fn emulating<T>(emulates: bool, connection: &Connection, prepare: impl FnOnce() -> T) -> T {
    let Some(wire) = connection.link().wire() else { return prepare() };
    let (_, setting) = wire.attribute(EMULATE_PREPARES);
    let has_switched =
        !setting.is_null() && setting.is_truthy() != emulates && wire.set_attribute(EMULATE_PREPARES, &emulates.into());
    let result = prepare();
    if has_switched {
        wire.set_attribute(EMULATE_PREPARES, &setting);
    }
    result
}
