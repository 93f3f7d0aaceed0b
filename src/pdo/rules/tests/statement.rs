//! Carries out the rules on a statement that any task may use.

use super::*;

pub struct Statement {
    pub sql: Sql,
    gate: RefCell<GateState<Rc<Task>>>,
    owners: RefCell<StatementOwners<Rc<Task>>>,
    home: RefCell<Option<(Rc<Connection>, PreparedId)>>,
    rows: Rc<Cell<Rows>>,
    caller: RefCell<Option<Rc<Task>>>,
    /// Who has bound each parameter.
    values: RefCell<[u64; 2]>,
    /// The token of its last execution, if that has succeeded.
    token: Cell<Option<u64>>,
    buffered: Cell<u32>,
    read: Cell<u32>,
}

impl Statement {
    pub fn new(sql: Sql) -> Self {
        let (gate, owners, home, rows, caller, values, token, buffered, read) = Default::default();
        Self { sql, gate, owners, home, rows, caller, values, token, buffered, read }
    }

    async fn access<T>(&self, task: &Rc<Task>, writes: bool, is_binding: bool, body: impl Future<Output = T>) -> T {
        let precedence = self.owners.borrow().precedence(writes);
        in_turn(&self.gate, task, precedence, async {
            let other = self.caller.replace(Some(task.clone()));
            assert!(other.is_none_or(|other| other.is_abandoned()), "1: two tasks are in one statement");
            self.owners.borrow_mut().note_call(is_binding);
            let outcome = body.await;
            self.caller.take();
            outcome
        })
        .await
    }

    pub async fn bind(&self, task: &Rc<Task>, parameter: usize) -> Result<()> {
        self.access(task, true, true, async {
            self.owners.borrow_mut().bind(task)?;
            self.values.borrow_mut()[parameter] = task.id;
            Ok(())
        })
        .await
    }
}

impl World {
    pub async fn execute(&self, task: &Rc<Task>, statement: &Rc<Statement>, brings_values: bool) -> Result<()> {
        let execute = async {
            statement.owners.borrow_mut().execute(task, brings_values)?;
            if brings_values {
                statement.values.replace([task.id; 2]);
            }
            assert_eq!(*statement.values.borrow(), [task.id; 2], "2: a task executed another's values");
            let request = self.request(statement.sql);
            task.executed.borrow_mut().insert(Rc::as_ptr(statement), (Rc::downgrade(statement), request.token));
            if statement.rows.get() != Rows::Here {
                self.vacate(task, statement).await;
            }
            statement.token.set(None);
            task.lease.borrow_mut().enter();
            let outcome = self.execute_on_lease(task, statement, request).await;
            task.lease.borrow_mut().leave();
            self.review(task);
            outcome
        };
        statement.access(task, true, false, execute).await
    }

    async fn execute_on_lease(&self, task: &Rc<Task>, statement: &Statement, request: Request) -> Result<()> {
        let connection = self.lease(task, self.rules.classify(request.sql.text(self.database), false)).await?;
        let outcome = self.send(task, &connection, statement, request).await;
        let Err(Error::Server(staleness @ (Staleness::Suspect | Staleness::Refused))) = outcome else { return outcome };
        connection.all_prepared.borrow_mut().invalidate(statement.home.borrow().as_ref().unwrap().1);
        if !staleness.allows_retry(self.rules, connection.state.borrow().transaction.is_open(self.status(&connection)))
        {
            return outcome;
        }
        assert!(!connection.server.borrow().is_aborted, "5: a retry would hide the error that aborted a transaction");
        self.count("a statement is sent again");
        self.send(task, &connection, statement, request).await
    }

    async fn send(&self, task: &Rc<Task>, on: &Rc<Connection>, statement: &Statement, request: Request) -> Result<()> {
        let effects = on.all_prepared.borrow_mut().classify(request.sql.text(self.database), false);
        let prepared = self.prepare(task, on, statement, effects).await?;
        self.steps(task, on, effects).await?;
        let (mut was_occupied, warned) = (false, task.has_warnings.take());
        task.may_suspend.set(true);
        let execute = |server: &mut Session| {
            // Until this task had its turn, another could still read those rows to their end.
            was_occupied = on.has_reader();
            let is_sent = !server.status(self.database).is_busy;
            let outcome = server.execute(self, task, prepared, request);
            if is_sent && (request.warns || outcome.is_err()) {
                on.handover.borrow_mut().note_warnings();
            }
            outcome.map(|()| (server.id, server.warnings))
        };
        let outcome = self.call(task, on, execute).await;
        task.may_suspend.set(false);
        statement.token.set(Some(request.token));
        self.note_outcome(on, statement, outcome.err(), was_occupied);
        let was_refused = matches!(outcome, Err(Error::Server(_)));
        assert!(!was_refused || !statement.rows.get().are_to_come(), "2: a failed statement took another's rows");
        statement.token.set(outcome.is_ok().then_some(request.token));
        let (id, warnings) = outcome?;
        statement.buffered.set(if request.is_buffered { ROWS } else { 0 });
        statement.read.set(0);
        task.has_warnings.set(request.warns);
        match request.sql {
            Sql::ReadId if self.database != Sqlite => self.check_id(task, id),
            Sql::ReadWarnings if self.database == Mysql => {
                assert!(
                    warnings.map_or(!warned, |owner| owner == task.id),
                    "6: a task saw warnings that are not its own"
                );
                self.count("warnings are read");
            }
            _ => {}
        }
        Ok(())
    }

    /// Gives the handle of a prepared statement on this connection.
    async fn prepare(
        &self,
        task: &Rc<Task>,
        on: &Rc<Connection>,
        statement: &Statement,
        effects: Effects,
    ) -> Result<u64> {
        let prepared_name = || {
            let (_, prepared) = statement.home.borrow().clone().filter(|(home, _)| Rc::ptr_eq(home, on))?;
            on.all_prepared.borrow().prepared_name(prepared).copied()
        };
        if let Some(prepared_name) = prepared_name() {
            return Ok(prepared_name);
        }
        self.vacate(task, statement).await;
        let text = statement.sql.text(self.database);
        let may_cache = self.rules.may_cache(effects, on.state.borrow().history());
        let lookup = may_cache.then(|| on.all_prepared.borrow_mut().look_up(text, CACHE_SIZE));
        let mut lent = lookup.as_ref().and_then(|lookup| lookup.prepared);
        if let Some(lapsed) = lent.take_if(|lent| on.all_prepared.borrow().has_lapsed(*lent)) {
            on.all_prepared.borrow_mut().release(lapsed);
            self.count("a plan has lapsed");
        }
        if let Some(prepared) = lent {
            statement.home.replace(Some((on.clone(), prepared)));
            let exists = |prepared_name| on.server.borrow().all_prepared.contains_key(&prepared_name);
            assert!(prepared_name().is_some_and(exists), "3: the cache lent a plan that is gone");
            self.count("the cache has a plan");
        } else {
            self.tidy(task, on).await?;
            let prepare = |server: &mut Session| {
                let (prepared_name, mut all_prepared) = (self.token(), on.all_prepared.borrow_mut());
                server.all_prepared.insert(prepared_name, (text, self.schema.get()));
                let prepared = all_prepared.adopt(prepared_name);
                if may_cache && all_prepared.cache(text, prepared, CACHE_SIZE) + lookup.unwrap().evictions > 0 {
                    self.count("a plan is evicted");
                }
                on.made.borrow_mut().push(prepared);
                statement.home.replace(Some((on.clone(), prepared)));
                Ok(())
            };
            self.call(task, on, prepare).await?;
        }
        Ok(prepared_name().expect("3: a plan went before its first use"))
    }

    fn note_outcome(&self, on: &Connection, statement: &Statement, error: Option<Error>, was_occupied: bool) {
        // SQLite's driver resets a statement that has failed.
        if let Some(token) = statement.token.get().filter(|_| error.is_some() && self.database == Sqlite) {
            on.server.borrow_mut().streams.remove(&token);
        }
        // MySQL's client library knows only whether the connection has rows to come, and not whose they are.
        let is_ours = |token: &u64| self.database == Mysql || statement.token.get() == Some(*token);
        let outcome = CallOutcome {
            was_interrupted: error == Some(Error::Interrupted),
            has_succeeded: error.is_none(),
            is_lost: self.status(on).is_lost,
            has_more: on.server.borrow().streams.keys().any(is_ours),
            was_occupied,
        };
        let pin_reasons =
            if statement.sql == Sql::Insert { PinReasons::ROWS | PinReasons::WRITE } else { PinReasons::ROWS };
        statement.rows.set(statement.rows.get().after(outcome, self.rules, pin_reasons));
        let mut results = on.results.borrow_mut();
        results.retain(|rows| !Rc::ptr_eq(rows, &statement.rows));
        results.extend(statement.rows.get().are_to_come().then(|| statement.rows.clone()));
    }

    /// False after the last row.
    pub async fn fetch(&self, task: &Rc<Task>, statement: &Statement) -> Result<bool> {
        let fetch = async {
            statement.owners.borrow().read(task)?;
            let (Some(token), Some((on, _))) = (statement.token.get(), statement.home.borrow().clone()) else {
                return Err(Error::NoResult);
            };
            let own = task.executed.borrow().get(&std::ptr::from_ref(statement)).map(|(_, token)| *token);
            assert!(own.is_none_or(|own| own == token), "2: a task read another's rows");
            let has_row = match statement.rows.get() {
                rows if rows.are_gone() => return Err(Error::NoResult),
                rows if rows.are_to_come() => {
                    in_turn(&on.gate, task, Precedence::InOrder, self.fetch_from(task, &on, statement, token)).await?
                }
                _ => statement.buffered.replace(statement.buffered.get().saturating_sub(1)) > 0,
            };
            statement.read.set(statement.read.get() + u32::from(has_row));
            assert!(has_row || statement.read.get() == ROWS, "2: a result ended early, with no exception");
            Ok(has_row)
        };
        statement.access(task, false, false, fetch).await
    }

    async fn fetch_from(&self, task: &Rc<Task>, on: &Connection, statement: &Statement, token: u64) -> Result<bool> {
        if statement.rows.get().are_gone() {
            return Err(Error::NoResult);
        }
        let outcome = self.call(task, on, |server| Ok(server.fetch(token))).await;
        self.note_outcome(on, statement, outcome.err(), true);
        self.count("a row is awaited");
        outcome
    }

    /// The statement lets go of its prepared statement and its rows.
    pub async fn vacate(&self, task: &Rc<Task>, statement: &Statement) {
        let Some((on, prepared)) = statement.home.take() else { return };
        on.results.borrow_mut().retain(|rows| !Rc::ptr_eq(rows, &statement.rows));
        let around = ConnectionUse {
            status: self.status(&on),
            is_in_call: on.state.borrow().is_in_call(),
            is_taken: on.gate.borrow().holder().is_some_and(|holder| holder.id != task.id),
            may_wait: !self.chance(4),
        };
        let token = statement.token.take().unwrap_or_default();
        match statement.rows.take().disposal(self.rules, || around) {
            Disposal::Free => {
                on.server.borrow_mut().free_result(self.database, token);
                on.all_prepared.borrow_mut().release(prepared);
            }
            Disposal::Postpone => {
                on.abandoned.borrow_mut().push((token, prepared));
                self.count("rows are left for later");
            }
            Disposal::Drain => {
                assert!(around.may_wait && !around.is_taken, "1: a destructor would wait where it must not");
                on.abandoned.borrow_mut().push((token, prepared));
                _ = self.tidy(task, &on).await;
            }
        }
    }

    /// PostgreSQL's `lastInsertId()`, which uses a saved id where a statement could not.
    pub async fn last_insert_id(&self, task: &Rc<Task>) -> Result<()> {
        let last = task.last_on.borrow().clone();
        if let Some(last) = last.filter(|last| last.handover.borrow().holds_id(self.rules)) {
            let peek = |server: &mut Session| {
                let is_ours = task.last_on.borrow().is_some() && last.handover.borrow().holds_own_id(self.rules);
                server.id.filter(|_| is_ours)
            };
            if let Some(id) = self.command(task, &last, peek).await? {
                self.check_id(task, Some(id));
                return Ok(());
            }
        }
        if let Some(SavedId::Known(id)) = task.own_results.borrow().saved_id() {
            self.check_id(task, Some(id as u64));
        }
        Ok(())
    }

    fn check_id(&self, task: &Task, id: Option<u64>) {
        assert_eq!(id, task.last_id.get(), "6: a task saw another id than that of its last insert");
        self.count("an id is read");
    }
}
