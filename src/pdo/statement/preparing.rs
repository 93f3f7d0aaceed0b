//! Preparing a pooled PDO's statement on a connection: for the first time, and again whenever it moves.

use std::{
    borrow::Cow,
    cell::{Cell, RefCell},
};

use super::Statement;
use crate::pdo::{
    connection::{Connection, Loan, Subject, Waited},
    ffi::{Draft, EMULATE_PREPARES, Failure, Hooked, Part, Stmt, Variables, Wire, throw},
    pool::{PooledPdo, TaskUse},
    rules::{Preparing, Retention, Shape, Staleness, Tolerance, Typing, Verdict},
};
use crate::sql::Effects;
use crate::zend::{Shared, Thrown, Value};

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    /// The plan goes into the cache, or came from it.
    Cache,
    Own,
    /// It runs without a plan, in one round trip. If it runs again, it is worth one.
    Once,
}

/// What a pooled PDO's statement carries from one connection to the next.
pub struct Roaming {
    pub(super) pdo: Shared<PooledPdo>,
    options: Value,
    pub(super) origin: Cell<Origin>,
    pub(super) has_run: Cell<bool>,
    /// Its plan was made for another statement.
    pub(super) has_borrowed: Cell<bool>,
    /// A cached plan has not suited its values, so it makes its own from now on.
    pub(super) avoids_cache: Cell<bool>,
    /// The next execution is to replace the borrowed plan with one of its own.
    pub(super) must_renew: Cell<bool>,
    /// The shape of values for which the cache must have a plan apart.
    pub(super) variant: RefCell<Option<Shape>>,
    /// Without the cache, its plans on the other connections that it has run on.
    elsewhere: RefCell<Vec<Loan>>,
}

struct Prepared {
    draft: Draft,
    loan: Option<Loan>,
    origin: Origin,
}

/// The inner error is the driver's, which PDO is to report.
type Attempt<T> = Waited<Result<T, Failure>>;

impl Roaming {
    fn new(pdo: Shared<PooledPdo>, options: Value) -> Self {
        Self {
            pdo,
            options,
            origin: Origin::Own.into(),
            has_run: Cell::default(),
            has_borrowed: Cell::default(),
            avoids_cache: Cell::default(),
            must_renew: Cell::default(),
            variant: RefCell::default(),
            elsewhere: RefCell::default(),
        }
    }

    /// The cache takes no SQL with a zero byte, so a variant's key is no statement's text.
    #[inline]
    fn cache_key<'a>(&self, sql: &'a [u8]) -> Cow<'a, [u8]> {
        self.variant.borrow().as_ref().map_or(sql.into(), |shape| [sql, b"\0", shape].concat().into())
    }

    #[inline]
    fn take_plan_on(&self, connection: &Connection) -> Option<Loan> {
        let mut loans = self.elsewhere.take();
        loans.retain(Loan::is_valid);
        let found = loans.iter().position(|loan| loan.is_from(connection)).map(|place| loans.swap_remove(place));
        self.elsewhere.replace(loans);
        found
    }

    fn prepare(
        &self,
        stmt: Stmt,
        session: &TaskUse,
        connection: &Shared<Connection>,
        effects: Effects,
    ) -> Attempt<Prepared> {
        let (link, rules, cache) = (connection.link(), connection.rules(), &self.pdo.connector.cache);
        session.note_attempt(connection, effects);
        let can_share = link.can_share_plan(&self.options);
        let uses_cache = can_share && cache.size() > 0 && !self.avoids_cache.get();
        let (loan, origin) = if uses_cache && rules.may_cache(effects, connection.record().history()) {
            (cache.look_up(connection, &self.cache_key(stmt.sql())), Origin::Cache)
        } else {
            (can_share.then(|| self.take_plan_on(connection)).flatten(), Origin::Own)
        };
        let handle = loan.as_ref().and_then(Loan::handle);
        let (loan, mut draft) = (loan.filter(|_| handle.is_some()), None);
        link.dbh().start_call_for(self.pdo.dbh());
        let mut prepare = || draft = Draft::prepare(link, stmt, &self.options, handle.as_ref());
        let outcome = if handle.is_some() || rules.preparing == Preparing::Deferred {
            prepare();
            Ok(())
        } else {
            connection
                .run(&session.visitor, rules.effects_of_preparing(effects), Subject::Nothing, |_| {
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
        failure.inspect(|failure| connection.note_failure(failure)).map(Err)
    }
}

fn discard(draft: Draft, loan: Option<Loan>, connection: &Shared<Connection>) {
    if let Some(part) = draft.part() {
        connection.dispose(part.clone(), loan, connection.epoch(), None);
    }
}

#[cold]
pub fn refuse_nested_move() -> Thrown {
    throw("HY000", "Cannot execute a statement of a pooled PDO from inside one of its own calls")
}

impl Shared<TaskUse> {
    /// What `prepare()` and `query()` do on a pooled PDO.
    pub fn prepare(&self, stmt: Stmt, options: Value) -> Attempt<()> {
        let held = self.connection_for_preparing(stmt.sql())?;
        let (connection, roaming) = (&held.connection, Roaming::new(self.pdo.clone(), options));
        let effects = connection.classify(stmt.sql());
        // Oracle's MySQL cannot prepare SHOW WARNINGS, and the attempt would replace the warnings.
        let must_emulate =
            effects.contains(Effects::READS_WARNINGS) && !stmt.sql().iter().any(|byte| b"?:".contains(byte));
        let prepare = || roaming.prepare(stmt, self, connection, effects);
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
}

impl Statement {
    /// Takes charge of a plan that the driver has just made.
    #[inline]
    pub fn keep_plan(&self, hooked: Hooked, connection: &Shared<Connection>, tolerances: Option<Box<[Tolerance]>>) {
        let Some(roaming) = &self.roaming else { return };
        let Some(handle) = hooked.part().take_new_plan() else { return };
        let loan = Loan::of_new(connection, handle, self.epoch.get());
        if let (Some(loan), Origin::Cache) = (&loan, roaming.origin.get()) {
            roaming.pdo.connector.cache.insert(&roaming.cache_key(hooked.stmt.sql()), loan);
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

    /// Whether a plan that it makes now may serve other statements, and so must be described.
    #[inline]
    pub fn will_be_cached(&self, hooked: Hooked) -> bool {
        self.roaming.as_ref().is_some_and(|roaming| roaming.origin.get() == Origin::Cache) && hooked.stmt.has_bindings()
    }

    /// Whether its plan does with these values what a new statement would. If not, it knows what to prepare instead.
    #[inline]
    pub fn admit_values(
        &self,
        hooked: Hooked,
        roaming: &Roaming,
        connection: &Connection,
        variables: &mut Variables,
    ) -> bool {
        roaming.must_renew.set(false);
        let retention =
            if roaming.origin.get() == Origin::Cache { connection.link().retention() } else { Retention::Nothing };
        if retention == Retention::Nothing {
            return true;
        }
        let effects = self.effects(hooked, connection);
        // Such a plan is parsed at its first execution, so the settings count that are in force by then.
        let is_parsed_later =
            retention == Retention::InferredTypes && (roaming.has_borrowed.get() || !self.loan.is_some());
        let verdict = if is_parsed_later && !connection.rules().may_cache(effects, connection.record().history()) {
            Verdict::NeedsNewPlan
        } else {
            let (writes, is_borrowed) = (effects.contains(Effects::CHANGES_ROWS), roaming.has_borrowed.get());
            let admit = |typing: &mut Typing| {
                hooked.stmt.with_bound_values(variables, |values| typing.admit(retention, values, writes, is_borrowed))
            };
            self.loan.peek(|loan| loan.with_typing(admit)).flatten().unwrap_or(Verdict::Suits)
        };
        match verdict {
            Verdict::Suits => return true,
            Verdict::NeedsNewPlan if hooked.part().can_renew_plan() && !connection.facts().is_busy => {
                roaming.must_renew.set(true);
                return true;
            }
            Verdict::NeedsNewPlan => roaming.avoids_cache.set(true),
            Verdict::NeedsShape(shape) => *roaming.variant.borrow_mut() = Some(shape),
        }
        false
    }

    /// Comes just before the stock driver executes it, where `admit_values` has asked for that.
    #[inline]
    pub fn renew_plan_if_due(&self, hooked: Hooked, wire: &Wire) {
        if let Some(roaming) = self.roaming.as_ref().filter(|roaming| roaming.must_renew.take())
            && hooked.part().renew_plan(wire)
        {
            roaming.origin.set(Origin::Own);
            roaming.avoids_cache.set(true);
        }
    }

    /// After a failure. Says whether the statement has not run, and can be sent again with a new plan.
    pub fn drop_stale_plan(&self, hooked: Hooked, connection: &Connection) -> bool {
        let staleness = self.failure.get().map_or(Staleness::Fresh, |failure| hooked.part().staleness(&failure));
        if staleness != Staleness::Fresh {
            self.loan.peek(Loan::condemn);
        }
        staleness.allows_retry(connection.rules(), connection.in_transaction())
    }

    /// False if the statement has failed, and has an error for PDO to report.
    pub fn prepare_again(
        &self,
        hooked: Hooked,
        roaming: &Roaming,
        session: &TaskUse,
        connection: &Shared<Connection>,
    ) -> Waited<bool> {
        let effects = self.effects(hooked, connection);
        let prepare = || roaming.prepare(hooked.stmt, session, connection, effects);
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
            roaming.elsewhere.borrow_mut().push(loan);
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
