//! Random programs of tasks that share a pooled PDO and its statements. A failure begins with the number of its invariant.
//!
//! They check the rules, on a second and simpler core that knows nothing of pipelines, keeping or the sandbox. The random programs
//! in `php-tests` are what tests the real one.
//!
//! Each task is a future, so every `.await` lets the others run, in an order that the seed decides.

mod connection;
mod plans;
mod server;
mod statement;

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    pin::Pin,
    rc::{Rc, Weak},
    task::{Context, Poll, Waker},
};

use connection::{CACHE_SIZE, Connection, in_turn};
use server::{Database, Database::*, ROWS, Request, Session, Sql};
use statement::Statement;

use super::*;
use crate::sql::Effects;
use crate::turn::{GateState, Party, Precedence};

const SEEDS: u64 = 400;
const CONNECTIONS: usize = 2;
const TASKS: usize = 4;

/// What the script would get as an exception.
#[derive(Clone, Copy, PartialEq, Debug)]
enum Error {
    Server(Staleness),
    Interrupted,
    Lost,
    Missing(Loss),
    TimedOut,
    NoResult,
    NotOurs,
}

type Result<T> = std::result::Result<T, Error>;

impl From<Missing> for Error {
    fn from(_: Missing) -> Self {
        Self::NotOurs
    }
}

impl From<Conflict> for Error {
    fn from(_: Conflict) -> Self {
        Self::NotOurs
    }
}

#[derive(Default)]
struct Task {
    id: u64,
    has_ended: Cell<bool>,
    is_abandoned: Cell<bool>,
    /// Its call is one in which a callback of the script's can run.
    may_suspend: Cell<bool>,
    lease: RefCell<LeaseState>,
    own_results: RefCell<TaskResults>,
    leased: RefCell<Option<Rc<Connection>>>,
    last_on: RefCell<Option<Rc<Connection>>>,
    // The rest is what its script may count on, which only assertions read.
    expects_transaction: Cell<bool>,
    expects_state: Cell<bool>,
    has_warnings: Cell<bool>,
    last_id: Cell<Option<u64>>,
    executed: RefCell<BTreeMap<*const Statement, (Weak<Statement>, u64)>>,
}

impl Party for Rc<Task> {
    fn id(&self) -> u64 {
        self.id
    }

    fn has_ended(&self) -> bool {
        self.has_ended.get()
    }

    fn is_abandoned(&self) -> bool {
        self.is_abandoned.get()
    }
}

async fn pause() {
    let mut has_paused = false;
    std::future::poll_fn(|_| if std::mem::replace(&mut has_paused, true) { Poll::Ready(()) } else { Poll::Pending })
        .await
}

struct World {
    database: Database,
    rules: &'static Rules,
    random: RefCell<fastrand::Rng>,
    /// Each seed has its own few statements, so that what is rare in most programs is common in some.
    mix: [Sql; 8],
    tokens: Cell<u64>,
    schema: Cell<u64>,
    connections: RefCell<Vec<Rc<Connection>>>,
    idle: RefCell<Vec<Rc<Connection>>>,
    returned: RefCell<Vec<Rc<Connection>>>,
    statements: RefCell<Vec<Rc<Statement>>>,
    counts: RefCell<BTreeMap<&'static str, usize>>,
}

type Running<'a> = (Rc<Task>, Pin<Box<dyn Future<Output = ()> + 'a>>);

impl World {
    fn token(&self) -> u64 {
        self.tokens.set(self.tokens.get() + 1);
        self.tokens.get()
    }

    fn below(&self, bound: usize) -> usize {
        self.random.borrow_mut().usize(..bound)
    }

    fn chance(&self, one_in: usize) -> bool {
        self.below(one_in) == 0
    }

    fn count(&self, event: &'static str) {
        *self.counts.borrow_mut().entry(event).or_default() += 1;
    }

    fn happens(&self, event: &'static str, one_in: usize) -> bool {
        self.chance(one_in).then(|| self.count(event)).is_some()
    }

    fn take_from<T>(&self, list: &RefCell<Vec<T>>, is_free: impl Fn(&T) -> bool) -> Option<T> {
        let mut list = list.borrow_mut();
        let index = self.below(list.len().max(1));
        list.get(index).is_some_and(is_free).then(|| list.swap_remove(index))
    }

    async fn idle_for(&self, most: usize) {
        for _ in 0..self.below(most) {
            pause().await;
        }
    }

    fn connect(&self) {
        let connection = Rc::new(Connection::new(self.rules));
        self.connections.borrow_mut().push(connection.clone());
        self.idle.borrow_mut().push(connection);
    }

    fn request(&self, sql: Sql) -> Request {
        let has_rows = matches!(sql, Sql::Select | Sql::Insert);
        let failure = [Staleness::Fresh, Staleness::Suspect].get(self.below(8)).copied().filter(|_| has_rows);
        let warns = sql != Sql::ReadWarnings && self.chance(4);
        Request { sql, token: self.token(), is_buffered: !has_rows || !self.chance(3), warns, failure }
    }

    async fn run_statement(&self, task: &Rc<Task>, statement: &Rc<Statement>) -> Result<()> {
        let brings_values = !self.chance(3);
        for parameter in (0..2).filter(|_| !brings_values) {
            statement.bind(task, parameter).await?;
            self.idle_for(3).await;
        }
        let in_transaction = task.expects_transaction.get();
        let outcome = self.execute(task, statement, brings_values).await;
        match (statement.sql, outcome) {
            (_, Err(Error::Missing(Loss::Transaction))) => {
                task.lease.borrow_mut().forget_transaction();
                task.expects_transaction.set(false);
            }
            (_, Err(Error::Missing(Loss::SessionState))) => self.reset_session(task),
            (Sql::Begin, _) => task.expects_transaction.set(in_transaction || outcome.is_ok()),
            (Sql::Commit, _) => task.expects_transaction.set(false),
            (Sql::Set | Sql::SetLastingly, Ok(())) => task.expects_state.set(true),
            _ => {}
        }
        outcome
    }

    fn reset_session(&self, task: &Task) {
        task.lease.borrow_mut().forget_transaction();
        task.lease.borrow_mut().forget_state();
        if let Some(last) = task.last_on.take() {
            last.end_handover(Handover::end);
        }
        task.own_results.borrow_mut().forget_ids();
        self.release(task);
        for expectation in [&task.expects_transaction, &task.expects_state, &task.has_warnings] {
            expectation.set(false);
        }
        task.last_id.take();
    }

    async fn read(&self, task: &Rc<Task>, statement: &Statement) {
        while !task.has_ended() && !self.chance(5) && self.fetch(task, statement).await == Ok(true) {
            self.idle_for(3).await;
        }
    }

    async fn script(&self, task: Rc<Task>) {
        while !task.has_ended() {
            let shared = self.statements.borrow().get(self.below(4)).cloned();
            match (self.below(32), shared) {
                (0, _) => self.end(&task),
                (1, _) => self.reset_session(&task),
                (2..4, _) if self.database == Pgsql => _ = self.last_insert_id(&task).await,
                (4..9, Some(statement)) => _ = self.run_statement(&task, &statement).await,
                (9..14, Some(statement)) => self.read(&task, &statement).await,
                (14..17, shared) => {
                    drop(shared);
                    if let Some(statement) = self.take_from(&self.statements, |other| Rc::strong_count(other) == 1) {
                        self.vacate(&task, &statement).await;
                    }
                }
                _ => {
                    let statement = Rc::new(Statement::new(self.mix[self.below(self.mix.len())]));
                    _ = self.run_statement(&task, &statement).await;
                    self.read(&task, &statement).await;
                    if self.statements.borrow().len() < 4 && self.chance(2) {
                        self.statements.borrow_mut().push(statement);
                    } else {
                        self.vacate(&task, &statement).await;
                    }
                }
            }
            self.idle_for(3).await;
        }
    }

    /// What happens between two steps, to one connection.
    fn meddle(&self, has_faults: bool) {
        let connections = self.connections.borrow();
        let connection = &connections[connections.len() - 1 - self.below(connections.len().min(8))];
        if has_faults && self.database != Sqlite && self.happens("a session is killed", 100) {
            connection.server.borrow_mut().is_killed = true;
        } else if has_faults && self.happens("a connection is retired", 200) {
            self.retire(connection);
        }
        for connection in connections.iter() {
            let holder = connection.holder.borrow().clone();
            if let Some(holder) = holder.filter(|_| self.chance(2)) {
                self.review(&holder);
            }
            let is_open = connection.state.borrow().is_open();
            assert!(!connection.was_closed.replace(!is_open) || !is_open, "5: a connection is open again");
        }
    }

    /// No call that is under way returns. The child of a fork, or a shutdown function, goes on with the same statements.
    fn abandon(&self, running: Vec<Running>, is_fork: bool) {
        for (task, _) in running {
            task.has_ended.set(true);
            task.is_abandoned.set(true);
        }
        for connection in self.connections.take() {
            if is_fork {
                connection.state.borrow_mut().disown();
                connection.server.borrow_mut().is_off_limits = true;
            } else {
                self.retire(&connection);
                connection.state.borrow_mut().forget_calls();
            }
            assert!(!connection.state.borrow().is_in_call(), "1: a call that will never return still counts");
        }
        drop((self.idle.take(), self.returned.take()));
        (0..CONNECTIONS).for_each(|_| self.connect());
    }

    fn spawn<'a, F: Future<Output = ()> + 'a>(&'a self, body: impl FnOnce(Rc<Task>) -> F) -> Running<'a> {
        let task = Rc::new(Task { id: self.token(), ..Task::default() });
        (task.clone(), Box::pin(body(task)))
    }

    fn step<'a>(&'a self, running: &mut Vec<Running<'a>>, has_faults: bool) {
        for connection in self.returned.take() {
            running.push(self.spawn(async |pool| self.recycle(&pool, connection).await));
        }
        let (index, mut context) = (self.below(running.len().max(1)), Context::from_waker(Waker::noop()));
        if running.get_mut(index).is_some_and(|(_, body)| body.as_mut().poll(&mut context).is_ready()) {
            drop(running.swap_remove(index));
        }
        self.meddle(has_faults);
    }

    fn finish<'a>(&'a self, running: &mut Vec<Running<'a>>) {
        for _ in 0..100_000 {
            let is_held = |connection: &Rc<Connection>| connection.holder.borrow().is_some();
            // A statement that is still there may keep a connection for its rows.
            let is_settled = !self.statements.borrow().is_empty() || !self.connections.borrow().iter().any(is_held);
            if running.is_empty() && self.returned.borrow().is_empty() && is_settled {
                return;
            }
            self.step(running, false);
        }
        panic!("1: a task or a connection is stuck");
    }

    fn run_request(&self) {
        (0..CONNECTIONS).for_each(|_| self.connect());
        let mut running = Vec::new();
        for _ in 0..1_000 {
            if running.len() < TASKS {
                running.push(self.spawn(|task| self.script(task)));
            }
            self.step(&mut running, true);
            if self.happens("the process forks or has a fatal error", 1_000) {
                self.abandon(std::mem::take(&mut running), self.chance(2));
            }
        }
        self.finish(&mut running);
        for statement in self.statements.take() {
            running.push(self.spawn(async move |task| self.vacate(&task, &statement).await));
        }
        self.finish(&mut running);
        assert_eq!(self.idle.borrow().len(), CONNECTIONS, "4: a connection never came back");
        for connection in self.idle.take() {
            let mut all_prepared = connection.all_prepared.borrow_mut();
            connection.abandoned.take().into_iter().for_each(|(_, prepared)| all_prepared.release(prepared));
            let kept = |all_prepared: &PreparedStatements<u64>| {
                connection.made.borrow().iter().filter_map(|id| all_prepared.prepared_name(*id)).count()
            };
            let copies = if self.database == Sqlite { 2 } else { 1 };
            assert!(kept(&all_prepared) <= CACHE_SIZE * copies, "3: more plans are kept than the cache holds");
            all_prepared.empty_cache();
            assert_eq!(kept(&all_prepared), 0, "3: a plan that nobody has was not closed");
            connection.state.borrow_mut().free();
            assert!(connection.state.borrow_mut().begin_call().is_err(), "5: a freed handle can be called");
        }
    }
}

/// Also checks that the programs have met each of the `events` often, since a test that meets none passes too.
fn check(database: Database, rules: &'static Rules, events: &[&str]) {
    let mut counts = RefCell::default();
    for seed in 0..SEEDS {
        let (tokens, schema, connections, idle, returned, statements) = Default::default();
        let mut random = fastrand::Rng::with_seed(seed);
        let (mix, random) = (std::array::from_fn(|_| random.choice(Sql::WEIGHTED).unwrap()), random.into());
        let world =
            World { database, rules, random, mix, tokens, schema, connections, idle, returned, statements, counts };
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| world.run_request()));
        assert!(outcome.is_ok(), "an invariant is broken with seed {seed}");
        counts = world.counts;
    }
    let counts = counts.into_inner();
    let common = ["a connection is reset", "a row is awaited"];
    for event in common.iter().chain(&["rows are left for later", "a Fiber is left inside a call"]).chain(events) {
        assert!(counts.get(event).is_some_and(|count| *count >= 50), "too rare: {event}, in {counts:#?}");
    }
}

#[test]
fn the_invariants_hold_on_postgresql() {
    check(Pgsql, &PGSQL, &["an id is read", "a statement is sent again"]);
}

#[test]
fn the_invariants_hold_on_mysql() {
    check(
        Mysql,
        &MYSQL,
        &[
            "an id is read",
            "warnings are read",
            "a statement is sent again",
            "a plan is evicted",
            "the cache has a plan",
            "a plan has lapsed",
        ],
    );
}

#[test]
fn the_invariants_hold_on_sqlite() {
    check(Sqlite, &SQLITE, &["a plan is evicted", "the cache has a plan"]);
}
