//! Carries out the rules on a connection and its pool.

use std::collections::BTreeSet;

use super::*;

pub const CACHE_SIZE: usize = 3;

pub struct Connection {
    pub gate: RefCell<GateState<Rc<Task>>>,
    pub server: RefCell<Session>,
    pub state: RefCell<ConnectionState>,
    pub all_prepared: RefCell<PreparedStatements<u64>>,
    pub handover: RefCell<Handover>,
    pub last_task: RefCell<Option<Rc<Task>>>,
    pub holder: RefCell<Option<Rc<Task>>>,
    /// Those that have rows to come.
    pub results: RefCell<Vec<Rc<Cell<Rows>>>>,
    /// The results whose statements have gone, by their tokens.
    pub abandoned: RefCell<Vec<(u64, PreparedId)>>,
    /// Every prepared statement that it has ever had.
    pub made: RefCell<Vec<PreparedId>>,
    pub was_closed: Cell<bool>,
}

impl Connection {
    pub fn new(rules: &'static Rules) -> Self {
        let mut state = ConnectionState::default();
        state.start_clean();
        let (gate, server, handover, last_task, holder, results, abandoned, made, was_closed) = Default::default();
        let (state, all_prepared) = (state.into(), PreparedStatements::new(rules).into());
        Self { gate, server, state, all_prepared, handover, last_task, holder, results, abandoned, made, was_closed }
    }

    pub fn end_handover(&self, end: impl FnOnce(&mut Handover, &mut TaskResults)) {
        if let Some(last_task) = self.last_task.take() {
            last_task.last_on.take();
            end(&mut self.handover.borrow_mut(), &mut last_task.own_results.borrow_mut());
        }
    }

    pub fn has_reader(&self) -> bool {
        !self.results.borrow().is_empty()
    }

    fn check_prepared(&self) {
        let mut all_prepared = self.all_prepared.borrow_mut();
        let mut known = all_prepared.take_garbage();
        all_prepared.postpone(known.clone());
        let made = self.made.borrow();
        let on_server = made.iter().filter(|id| !all_prepared.has_lapsed(**id));
        known.extend(on_server.filter_map(|id| all_prepared.prepared_name(*id)));
        known.sort_unstable();
        assert!(
            known.iter().eq(self.server.borrow().all_prepared.keys()),
            "3: the server has other plans than we know of"
        );
    }
}

/// Runs `body` in the task's turn.
pub async fn in_turn<T>(
    gate: &RefCell<GateState<Rc<Task>>>,
    task: &Rc<Task>,
    precedence: Precedence,
    body: impl Future<Output = T>,
) -> T {
    if !gate.borrow_mut().try_enter(task, precedence) {
        let place = gate.borrow_mut().enqueue(task, precedence);
        while !gate.borrow_mut().claim(place) {
            pause().await;
        }
    }
    let outcome = body.await;
    gate.borrow_mut().leave(task.id);
    outcome
}

impl World {
    pub fn status(&self, connection: &Connection) -> DriverStatus {
        if connection.state.borrow().is_open() {
            connection.server.borrow().status(self.database)
        } else {
            DriverStatus::LOST
        }
    }

    pub fn pin_reasons(&self, connection: &Connection) -> PinReasons {
        let rows = connection.results.borrow().iter().map(|rows| rows.get().pin_reasons()).collect();
        connection.state.borrow().pin_reasons(self.status(connection), rows, !connection.abandoned.borrow().is_empty())
    }

    /// The server acts at once, and anything may happen before its reply is there.
    pub async fn call<T>(
        &self,
        task: &Rc<Task>,
        connection: &Connection,
        send: impl FnOnce(&mut Session) -> Result<T>,
    ) -> Result<T> {
        let Connection { gate, server, state, .. } = connection;
        in_turn(gate, task, Precedence::InOrder, async {
            state.borrow_mut().begin_call().map_err(|_| Error::Interrupted)?;
            assert!(!server.borrow().is_off_limits, "5: a connection was called after it was given up");
            assert_eq!(server.borrow_mut().caller.replace(task.id), None, "1: two tasks are in one connection");
            let mut reply = if server.borrow().is_lost { Err(Error::Lost) } else { send(&mut server.borrow_mut()) };
            pause().await;
            if task.may_suspend.take() && reply.is_ok() && self.happens("a Fiber is left inside a call", 25) {
                self.end(task);
                self.idle_for(30).await;
            }
            server.borrow_mut().caller = None;
            state.borrow_mut().end_call();
            if self.happens("a call is interrupted", 80) {
                self.interrupt(connection);
                reply = Err(Error::Interrupted);
            } else if server.borrow().is_killed {
                server.borrow_mut().is_lost = true;
                reply = Err(Error::Lost);
            }
            let status = self.status(connection);
            state.borrow_mut().observe(status, || self.token());
            reply
        })
        .await
    }

    /// A statement of our own, which can fail like any other.
    pub async fn command<T>(
        &self,
        task: &Rc<Task>,
        connection: &Connection,
        send: impl FnOnce(&mut Session) -> T,
    ) -> Result<T> {
        let outcome = if self.chance(8) { Err(Error::Server(Staleness::Fresh)) } else { Ok(()) };
        self.call(task, connection, |server| outcome.and(server.admit(self.database)).map(|()| send(server))).await
    }

    fn interrupt(&self, connection: &Connection) {
        let is_cut_off = connection.state.borrow_mut().interrupt(self.rules);
        let mut server = connection.server.borrow_mut();
        server.is_off_limits |= is_cut_off || self.database != Sqlite;
        server.was_interrupted = true;
    }

    /// Does what statements that have gone left to be done.
    pub async fn tidy(&self, task: &Rc<Task>, connection: &Connection) -> Result<()> {
        if connection.abandoned.borrow().is_empty() && connection.all_prepared.borrow().garbage().is_empty() {
            return Ok(());
        }
        let tidy = |server: &mut Session| {
            let mut all_prepared = connection.all_prepared.borrow_mut();
            for (token, prepared) in connection.abandoned.take() {
                server.streams.remove(&token);
                all_prepared.release(prepared);
            }
            if !server.status(self.database).is_busy {
                all_prepared.take_garbage().into_iter().for_each(|prepared| server.close(prepared));
            }
            Ok(())
        };
        self.call(task, connection, tidy).await
    }

    /// Saves the id of the last task, if it may still ask for it.
    async fn settle(&self, task: &Rc<Task>, connection: &Connection, last_task: Rc<Task>) {
        in_turn(&connection.gate, task, Precedence::InOrder, async {
            if connection.last_task.borrow().as_ref().is_none_or(|current| current.id != last_task.id) {
                return;
            }
            if last_task.has_ended() || !connection.handover.borrow().holds_id(self.rules) {
                return connection.end_handover(Handover::end);
            }
            _ = self.tidy(task, connection).await;
            match self.command(task, connection, |server| server.id.take()).await {
                Ok(id) => connection
                    .end_handover(|handover, own_results| handover.end_saving(own_results, id.map(i128::from))),
                Err(_) => connection.end_handover(|handover, own_results| handover.end_losing(own_results, self.rules)),
            }
        })
        .await
    }

    /// Comes before each statement of the script's.
    pub async fn steps(&self, task: &Rc<Task>, connection: &Rc<Connection>, effects: Effects) -> Result<()> {
        self.tidy(task, connection).await?;
        let last = task.last_on.borrow().clone();
        if let Some(last) = last.filter(|last| !Rc::ptr_eq(last, connection)) {
            self.settle(task, &last, task.clone()).await;
        }
        let last_task = connection.last_task.borrow().clone();
        if let Some(last_task) = last_task.filter(|last_task| last_task.id != task.id) {
            self.settle(task, connection, last_task).await;
        }
        connection.last_task.replace(Some(task.clone()));
        task.last_on.replace(Some(connection.clone()));
        let mut steps = HandoverSteps::of(effects);
        let next = |steps: &mut HandoverSteps| {
            steps.next(&connection.handover.borrow(), &task.own_results.borrow(), self.rules)
        };
        while let Some(step) = steps.as_mut().map_or(Ok(None), next)? {
            let carry_out = |server: &mut Session| {
                match step {
                    HandoverStep::ClearId => server.id = None,
                    HandoverStep::ClearWarnings => server.warnings = None,
                    HandoverStep::LendId(id) => {
                        assert_eq!(self.database, Mysql, "6: only MySQL can be told an id");
                        server.id = server.id.or(Some(id as u64));
                    }
                    HandoverStep::FindId => return server.id.is_some(),
                }
                true
            };
            let has_succeeded = self.command(task, connection, carry_out).await == Ok(true);
            step.note_outcome(
                has_succeeded,
                &mut connection.handover.borrow_mut(),
                &mut task.own_results.borrow_mut(),
            )?;
        }
        connection.handover.borrow_mut().note(effects);
        connection.state.borrow_mut().note(effects);
        Ok(())
    }

    pub async fn lease(&self, task: &Rc<Task>, effects: Effects) -> Result<Rc<Connection>> {
        let held = task.leased.borrow().clone().filter(|held| !self.status(held).is_lost);
        match (held, task.lease.borrow().potential_loss()) {
            (Some(held), _) if !(self.chance(4) && LeaseState::may_move(self.pin_reasons(&held), || effects)) => {
                return Ok(held);
            }
            (None, Some(loss)) => return Err(Error::Missing(loss)),
            _ => self.release(task),
        }
        for _ in 0..40 {
            if let Some(connection) = self.take_from(&self.idle, |_| true) {
                connection.holder.replace(Some(task.clone()));
                task.leased.replace(Some(connection.clone()));
                return Ok(connection);
            }
            pause().await;
        }
        Err(Error::TimedOut)
    }

    pub fn review(&self, task: &Task) {
        let Some(connection) = task.leased.borrow().clone() else { return };
        let (state, mut lease) = (*connection.state.borrow(), task.lease.borrow_mut());
        if lease.is_in_call() || state.is_in_call() {
            return;
        }
        // On SQLite, a transaction can begin after another task's interrupted call has damaged the connection.
        lease.observe(&state);
        let is_damaged = state.damage(self.status(&connection)).is_some();
        let demand = || Demand { is_away: self.chance(3), has_waiters: !self.chance(3) };
        if is_damaged || lease.must_release(self.pin_reasons(&connection), demand) {
            assert!(is_damaged || !connection.has_reader(), "2: a sound connection was taken from its reader");
            self.release(task);
        }
    }

    pub fn release(&self, task: &Task) {
        if let Some(connection) = task.leased.take() {
            connection.holder.take();
            self.returned.borrow_mut().push(connection);
        }
    }

    pub fn end(&self, task: &Task) {
        task.has_ended.set(true);
        task.lease.borrow_mut().end();
        self.review(task);
    }

    /// What the pool does with a connection that has come back.
    pub async fn recycle(&self, pool: &Rc<Task>, connection: Rc<Connection>) {
        let is_fit = || {
            let state = connection.state.borrow();
            state.damage(self.status(&connection)).is_none() && !state.is_beyond_reset(self.rules)
        };
        let has_failed =
            is_fit() && self.pin_reasons(&connection).needs_reset() && self.reset(pool, &connection).await.is_err();
        if has_failed || !is_fit() {
            self.retire(&connection);
            return self.connect();
        }
        let server = connection.server.borrow();
        let abandoned: BTreeSet<_> = connection.abandoned.borrow().iter().map(|(token, _)| *token).collect();
        assert!(!server.is_off_limits && !server.is_lost && server.caller.is_none(), "5: a dead connection went idle");
        assert!(!server.was_interrupted, "5: an interrupted connection went idle");
        assert_eq!([server.transaction, server.state, server.lasting_state], [None; 3], "4: it went idle unclean");
        assert!(server.streams.keys().all(|token| abandoned.contains(token)), "4: it went idle with rows to come");
        connection.check_prepared();
        self.idle.borrow_mut().push(connection.clone());
    }

    async fn reset(&self, pool: &Rc<Task>, connection: &Connection) -> Result<()> {
        let last_task = connection.last_task.borrow().clone();
        if let Some(last_task) = last_task {
            self.settle(pool, connection, last_task).await;
        }
        let epoch = connection.state.borrow().epoch();
        let history = connection.state.borrow_mut().begin_reset();
        assert!(connection.state.borrow().epoch() > epoch, "3: a reset began no new epoch");
        let closing = connection.all_prepared.borrow_mut().keep_only_cached();
        self.tidy(pool, connection).await?;
        let reset = |server: &mut Session| {
            connection.results.take().iter().for_each(|rows| rows.set(Rows::Cut));
            server.reset(self.database, history, closing.as_deref());
            Ok(())
        };
        self.call(pool, connection, reset).await?;
        connection.state.borrow_mut().end_reset(false);
        connection.handover.take();
        self.count("a connection is reset");
        Ok(())
    }

    pub fn retire(&self, connection: &Connection) {
        connection.end_handover(|handover, own_results| handover.end_losing(own_results, self.rules));
        connection.state.borrow_mut().retire();
        let mut server = connection.server.borrow_mut();
        (server.is_off_limits, server.is_killed) = (true, true);
        server.streams.clear();
    }
}
