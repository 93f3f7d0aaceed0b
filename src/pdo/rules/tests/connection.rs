//! Carries out the state machine's orders on a connection and its pool.

use std::collections::BTreeSet;

use super::*;

pub const CACHE_SIZE: usize = 3;

pub struct Connection {
    pub line: RefCell<Line<Rc<Task>>>,
    pub server: RefCell<Session>,
    pub record: RefCell<Record>,
    pub plans: RefCell<Plans<u64>>,
    pub visit: RefCell<Visit>,
    pub visitor: RefCell<Option<Rc<Task>>>,
    pub tenant: RefCell<Option<Rc<Task>>>,
    /// Those that have rows to come.
    pub results: RefCell<Vec<Rc<Cell<Rows>>>>,
    /// The results whose statements have gone, by their tokens.
    pub abandoned: RefCell<Vec<(u64, PlanId)>>,
    /// Every plan that it has ever had.
    pub made: RefCell<Vec<PlanId>>,
    pub was_closed: Cell<bool>,
}

impl Connection {
    pub fn new(rules: &'static Rules) -> Self {
        let mut record = Record::default();
        record.start_clean();
        let (line, server, visit, visitor, tenant, results, abandoned, made, was_closed) = Default::default();
        let (record, plans) = (record.into(), Plans::new(rules).into());
        Self { line, server, record, plans, visit, visitor, tenant, results, abandoned, made, was_closed }
    }

    pub fn end_visit(&self, end: impl FnOnce(&mut Visit, &mut Trail)) {
        if let Some(visitor) = self.visitor.take() {
            visitor.last_on.take();
            end(&mut self.visit.borrow_mut(), &mut visitor.trail.borrow_mut());
        }
    }

    pub fn has_reader(&self) -> bool {
        !self.results.borrow().is_empty()
    }

    fn check_plans(&self) {
        let mut plans = self.plans.borrow_mut();
        let mut known = plans.take_garbage();
        plans.postpone(known.clone());
        known.extend(self.made.borrow().iter().filter_map(|id| plans.handle(*id)));
        known.sort_unstable();
        assert!(known.iter().eq(self.server.borrow().plans.keys()), "3: the server has other plans than we know of");
    }
}

/// Runs `body` in the task's turn.
pub async fn in_turn<T>(
    line: &RefCell<Line<Rc<Task>>>,
    task: &Rc<Task>,
    precedence: Precedence,
    body: impl Future<Output = T>,
) -> T {
    if !line.borrow_mut().try_enter(task, precedence) {
        let place = line.borrow_mut().enqueue(task, precedence);
        while !line.borrow_mut().claim(place) {
            pause().await;
        }
    }
    let outcome = body.await;
    line.borrow_mut().leave(task.id);
    outcome
}

impl World {
    pub fn facts(&self, connection: &Connection) -> Facts {
        if connection.record.borrow().is_open() { connection.server.borrow().facts(self.database) } else { Facts::LOST }
    }

    pub fn ties(&self, connection: &Connection) -> Ties {
        let rows = connection.results.borrow().iter().map(|rows| rows.get().ties()).collect();
        connection.record.borrow().ties(self.facts(connection), rows, !connection.abandoned.borrow().is_empty())
    }

    /// The server acts at once, and anything may happen before its reply is there.
    pub async fn call<T>(
        &self,
        task: &Rc<Task>,
        connection: &Connection,
        send: impl FnOnce(&mut Session) -> Result<T>,
    ) -> Result<T> {
        let Connection { line, server, record, .. } = connection;
        in_turn(line, task, Precedence::InLine, async {
            record.borrow_mut().begin_call().map_err(|_| Error::Interrupted)?;
            assert!(!server.borrow().is_off_limits, "5: a connection was called after it was given up");
            assert_eq!(server.borrow_mut().caller.replace(task.id), None, "1: two tasks are in one connection");
            let mut reply = if server.borrow().is_lost { Err(Error::Lost) } else { send(&mut server.borrow_mut()) };
            pause().await;
            if task.may_suspend.take() && reply.is_ok() && self.happens("a Fiber is left inside a call", 25) {
                self.end(task);
                self.idle_for(30).await;
            }
            server.borrow_mut().caller = None;
            record.borrow_mut().end_call();
            if self.happens("a call is interrupted", 80) {
                self.interrupt(connection);
                reply = Err(Error::Interrupted);
            } else if server.borrow().is_killed {
                server.borrow_mut().is_lost = true;
                reply = Err(Error::Lost);
            }
            let facts = self.facts(connection);
            record.borrow_mut().observe(facts, || self.token());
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
        let is_cut_off = connection.record.borrow_mut().interrupt(self.rules);
        let mut server = connection.server.borrow_mut();
        server.is_off_limits |= is_cut_off || self.database != Sqlite;
        server.was_interrupted = true;
    }

    /// Does what statements that have gone left to be done.
    pub async fn tidy(&self, task: &Rc<Task>, connection: &Connection) -> Result<()> {
        if connection.abandoned.borrow().is_empty() && !connection.plans.borrow().has_garbage() {
            return Ok(());
        }
        let tidy = |server: &mut Session| {
            let mut plans = connection.plans.borrow_mut();
            for (token, plan) in connection.abandoned.take() {
                server.streams.remove(&token);
                plans.give_back(plan);
            }
            if !server.facts(self.database).is_busy {
                plans.take_garbage().into_iter().for_each(|plan| server.close(plan));
            }
            Ok(())
        };
        self.call(task, connection, tidy).await
    }

    /// Ends the visit, and saves the id of a visitor that may still ask for it.
    async fn settle(&self, task: &Rc<Task>, connection: &Connection, visitor: Rc<Task>) {
        in_turn(&connection.line, task, Precedence::InLine, async {
            if connection.visitor.borrow().as_ref().is_none_or(|current| current.id != visitor.id) {
                return;
            }
            if visitor.has_ended() || !connection.visit.borrow().holds_id(self.rules) {
                return connection.end_visit(Visit::end);
            }
            _ = self.tidy(task, connection).await;
            match self.command(task, connection, |server| server.id.take()).await {
                Ok(id) => connection.end_visit(|visit, trail| visit.end_saving(trail, id.map(i128::from))),
                Err(_) => connection.end_visit(|visit, trail| visit.end_losing(trail, self.rules)),
            }
        })
        .await
    }

    /// Comes before each statement of the script's.
    pub async fn approach(&self, task: &Rc<Task>, connection: &Rc<Connection>, effects: Effects) -> Result<()> {
        self.tidy(task, connection).await?;
        let last = task.last_on.borrow().clone();
        if let Some(last) = last.filter(|last| !Rc::ptr_eq(last, connection)) {
            self.settle(task, &last, task.clone()).await;
        }
        let visitor = connection.visitor.borrow().clone();
        if let Some(visitor) = visitor.filter(|visitor| visitor.id != task.id) {
            self.settle(task, connection, visitor).await;
        }
        connection.visitor.replace(Some(task.clone()));
        task.last_on.replace(Some(connection.clone()));
        let mut approach = Approach::of(effects);
        let next =
            |approach: &mut Approach| approach.next(&connection.visit.borrow(), &task.trail.borrow(), self.rules);
        while let Some(order) = approach.as_mut().map_or(Ok(None), next)? {
            let carry_out = |server: &mut Session| {
                match order {
                    Order::ClearId => server.id = None,
                    Order::ClearWarnings => server.warnings = None,
                    Order::LendId(id) => {
                        assert_eq!(self.database, Mysql, "6: only MySQL can be told an id");
                        server.id = server.id.or(Some(id as u64));
                    }
                    Order::FindId => return server.id.is_some(),
                }
                true
            };
            let has_succeeded = self.command(task, connection, carry_out).await == Ok(true);
            order.conclude(has_succeeded, &mut connection.visit.borrow_mut(), &mut task.trail.borrow_mut())?;
        }
        connection.visit.borrow_mut().note(effects);
        connection.record.borrow_mut().note(effects);
        Ok(())
    }

    pub async fn lease(&self, task: &Rc<Task>, effects: Effects) -> Result<Rc<Connection>> {
        let held = task.lease.borrow().clone().filter(|held| !self.facts(held).is_lost);
        match (held, task.tenure.borrow().stake()) {
            (Some(held), _) if !(self.chance(4) && Tenure::may_move(self.ties(&held), || effects)) => return Ok(held),
            (None, Some(loss)) => return Err(Error::Missing(loss)),
            _ => self.give_back(task),
        }
        for _ in 0..40 {
            if let Some(connection) = self.take_from(&self.idle, |_| true) {
                connection.tenant.replace(Some(task.clone()));
                task.lease.replace(Some(connection.clone()));
                return Ok(connection);
            }
            pause().await;
        }
        Err(Error::TimedOut)
    }

    pub fn review(&self, task: &Task) {
        let Some(connection) = task.lease.borrow().clone() else { return };
        let (record, mut tenure) = (*connection.record.borrow(), task.tenure.borrow_mut());
        if tenure.is_in_call() || record.is_in_call() {
            return;
        }
        // On SQLite, a transaction can begin after another task's interrupted call has damaged the connection.
        tenure.observe(&record);
        let is_damaged = record.damage(self.facts(&connection)).is_some();
        let demand = || Demand { is_away: self.chance(3), has_waiters: !self.chance(3) };
        if is_damaged || tenure.must_give_back(self.ties(&connection), demand) {
            assert!(is_damaged || !connection.has_reader(), "2: a sound connection was taken from its reader");
            self.give_back(task);
        }
    }

    pub fn give_back(&self, task: &Task) {
        if let Some(connection) = task.lease.take() {
            connection.tenant.take();
            self.returned.borrow_mut().push(connection);
        }
    }

    pub fn end(&self, task: &Task) {
        task.has_ended.set(true);
        task.tenure.borrow_mut().end();
        self.review(task);
    }

    /// What the pool does with a connection that has come back.
    pub async fn recycle(&self, pool: &Rc<Task>, connection: Rc<Connection>) {
        let is_fit = || {
            let record = connection.record.borrow();
            record.damage(self.facts(&connection)).is_none() && !record.is_beyond_reset(self.rules)
        };
        let has_failed =
            is_fit() && self.ties(&connection).needs_reset() && self.reset(pool, &connection).await.is_err();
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
        connection.check_plans();
        self.idle.borrow_mut().push(connection.clone());
    }

    async fn reset(&self, pool: &Rc<Task>, connection: &Connection) -> Result<()> {
        let visitor = connection.visitor.borrow().clone();
        if let Some(visitor) = visitor {
            self.settle(pool, connection, visitor).await;
        }
        let epoch = connection.record.borrow().epoch();
        let history = connection.record.borrow_mut().begin_reset();
        assert!(connection.record.borrow().epoch() > epoch, "3: a reset began no new epoch");
        let kept = connection.plans.borrow_mut().keep_only_cached();
        self.tidy(pool, connection).await?;
        let reset = |server: &mut Session| {
            connection.results.take().iter().for_each(|rows| rows.set(Rows::Cut));
            server.reset(self.database, history, &kept);
            Ok(())
        };
        self.call(pool, connection, reset).await?;
        connection.record.borrow_mut().end_reset(false);
        connection.visit.take();
        self.count("a connection is reset");
        Ok(())
    }

    pub fn retire(&self, connection: &Connection) {
        connection.end_visit(|visit, trail| visit.end_losing(trail, self.rules));
        connection.record.borrow_mut().retire();
        let mut server = connection.server.borrow_mut();
        (server.is_off_limits, server.is_killed) = (true, true);
        server.streams.clear();
    }
}
