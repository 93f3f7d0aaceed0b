//! The pooled PDO, and the connecting and resetting that it shares with `Pool::pdo()`.
//!
//! To PDO, a pooled one is a handle of a driver of ours, which passes each call on to the calling task's connection.

mod connect_args;
mod connector;
mod construct;
mod family;
mod forwarding;
mod init;
mod methods;
mod recovery;
mod session;

pub use connect_args::{ConnectArgs, Login, hiding_password};
pub use connector::{Connector, PINGED_AFTER};
pub use construct::construct_pooled;
pub use init::ConnectionInit;
pub use session::TaskSession;

use std::cell::{Cell, RefCell};

use foldhash::HashMap;

use crate::api::pool::{Observer, Patience, Pool};
use crate::pdo::{
    connection::{Connection, Connections, Waited},
    ffi::{Dbh, DbhKey, ProxyDriver, throw},
    frameworks::OpenTransactions,
    pipeline::SharedPipelines,
    rules::{Rules, options},
};
use crate::pool::{NEVER, Reason, SECOND, seconds};
use crate::runtime::{Attachment, Runtime, Task};
use crate::zend::{Shared, Slot, Thrown, Value, request_local};

pub struct PooledPdo {
    pub proxy: Shared<ProxyDriver>,
    pub connector: Shared<Connector>,
    pub pool: Shared<Pool>,
    /// Empty once PHP has freed the PDO.
    pub pool_object: Slot<Value>,
    /// A task keeps its connection until it ends.
    is_dedicated: bool,
    /// The task that constructed it, whose attributes are everyone's defaults.
    owner: u64,

    has_connected: Cell<bool>,
    pub open_transactions: OpenTransactions,
    pub pipelines: SharedPipelines,
    /// The one connection that all tasks use while `ATTR_POOL_SANDBOX` is on.
    pub sandbox: Slot<LeasedConnection>,
    /// By the id of the task.
    pub sessions: RefCell<HashMap<u64, Shared<TaskSession>>>,
    latest: Slot<Shared<TaskSession>>,
    /// PDO keeps its error and its own attributes in the one handle. So the handle shows one task's at a time, and changes over
    /// whenever another task calls or resumes.
    shown: Slot<Shared<TaskSession>>,
}

/// A connection that a task has from a pool, and the PDO object that keeps it open.
#[derive(Clone)]
pub struct LeasedConnection {
    pub connection: Shared<Connection>,
    pub object: Value,
}

#[derive(Default)]
struct PooledPdos(RefCell<HashMap<DbhKey, Shared<PooledPdo>>>);
request_local!(PooledPdos);

#[cold]
fn destroyed() -> Thrown {
    throw("08003", "The pooled PDO has been destroyed")
}

impl PooledPdo {
    fn new(
        rules: &'static Rules,
        connector: Shared<Connector>,
        pool: Shared<Pool>,
        object: Value,
        depth: usize,
    ) -> Shared<Self> {
        Shared::new(Self {
            proxy: ProxyDriver::new(rules),
            pipelines: SharedPipelines::new(depth, pool.clone(), connector.clone()),
            is_dedicated: connector.connect_args.option(options::DEDICATED).is_some_and(|value| value.is_truthy()),
            connector,
            pool,
            pool_object: Some(object).into(),
            owner: Runtime::with(Runtime::current_id),

            has_connected: Cell::default(),
            open_transactions: RefCell::default(),
            sandbox: Slot::default(),
            sessions: RefCell::default(),
            latest: Slot::default(),
            shown: Slot::default(),
        })
    }

    pub fn of(object: &Value) -> Option<Shared<Self>> {
        Self::of_handle(Dbh::of(object)?)
    }

    pub fn of_handle(dbh: Dbh) -> Option<Shared<Self>> {
        ProxyDriver::hooks_of(dbh)
    }

    pub fn dbh(&self) -> Dbh<'_> {
        self.proxy.dbh()
    }

    /// Whether reads may share a connection.
    pub fn shares_connections(&self) -> bool {
        self.pipelines.depth > 1 && !self.proxy.rules().prepares_locally() && !self.is_dedicated
    }

    /// The connection that the calling task has, if it has used this PDO.
    pub fn leased(&self) -> Option<Shared<Connection>> {
        self.sessions.borrow().get(&Runtime::with(Runtime::current_id))?.leased()
    }

    /// `preferred` is the address of a connection's PDO object.
    pub fn acquire(&self, preferred: Option<usize>) -> Waited<LeasedConnection> {
        self.acquire_with(preferred, Patience::Default)?.ok_or_else(destroyed)
    }

    /// `None` for a task that would share a connection, and has been invited to.
    pub fn acquire_with(&self, preferred: Option<usize>, patience: Patience) -> Waited<Option<LeasedConnection>> {
        let _pool = self.pool_object.get().ok_or_else(destroyed)?;
        let object = self.pool.acquire_preferring(preferred, patience)?;
        if object.is_null() {
            return Ok(None);
        }
        let Some(connection) = Connections::find(&object) else {
            self.pool.give_back(&object, None);
            return Err(destroyed());
        };
        if !self.has_connected.replace(true)
            && let Some(guard) = connection.handle().guard()
        {
            self.proxy.learn_from(&guard);
        }
        Ok(Some(LeasedConnection { connection, object }))
    }

    /// With a reason, the pool drops it.
    pub fn release(&self, leased: &LeasedConnection, reason: Option<Reason>) {
        self.pool.give_back(&leased.object, reason);
    }

    fn show(&self, session: &Shared<TaskSession>) {
        if !self.is_showing(session) {
            self.change_over(Some(session.clone()));
        }
    }

    fn hide(&self, session: &TaskSession) {
        if self.is_showing(session) {
            self.change_over(None);
        }
    }

    fn is_showing(&self, session: &TaskSession) -> bool {
        self.shown.is_some_and(|shown| shown.is(session))
    }

    #[inline(always)]
    pub fn is_showing_task(&self, task: u64) -> bool {
        self.shown.read(|shown| shown.task) == Some(task)
    }

    fn change_over(&self, session: Option<Shared<TaskSession>>) {
        if self.pool_object.is_some() {
            let former = self.shown.replace(session.clone());
            for session in [former, session].iter().flatten() {
                session.swap_with(self.dbh());
            }
        }
    }

    /// The value of one of the options that we add.
    pub fn option(&self, attribute: i64) -> Value {
        match attribute {
            options::ENABLED => true.into(),
            options::DEDICATED => self.is_dedicated.into(),
            options::SANDBOX => self.sandbox.is_some().into(),
            options::KEEP => self.connector.connect_args.keep().into(),
            options::PIPELINE => self.pipelines.depth.into(),
            options::MIN => self.pool.limits().min.into(),
            options::MAX => self.pool.limits().max.into(),
            options::STMT_CACHE_SIZE => self.connector.cache.size().into(),
            options::HEALTHCHECK_INTERVAL => match self.pool.settings().health_interval {
                NEVER => 0_i64.into(),
                interval if interval % SECOND == 0 => (interval / SECOND).into(),
                interval => seconds(interval).into(),
            },
            _ => self.connector.connect_args.option(attribute).into(),
        }
    }

    /// PHP is about to free the PDO. What its tasks have left open is rolled back.
    pub fn close(&self) {
        self.change_over(None);
        let pool = self.pool_object.take();
        for session in self.sessions.take().values() {
            session.close(pool.as_ref().is_some_and(Value::is_last_reference));
        }
        self.close_sandbox(Some(Reason::Closed));
        let entry = PooledPdos::with(|all| all.0.borrow_mut().remove(&self.dbh().key()));
        drop((entry, self.latest.take(), pool));
    }
}

impl Shared<PooledPdo> {
    /// False if the handle has a driver already.
    fn install(&self, dbh: Dbh) -> bool {
        let is_installed = ProxyDriver::install(&self.proxy, dbh, Shared::new(self.clone()).unsize(|inner| inner));
        if is_installed {
            PooledPdos::with(|all| all.0.borrow_mut().insert(dbh.key(), self.clone()));
        }
        is_installed
    }

    /// The calling task's, which the handle shows from now on.
    pub fn session(&self) -> Shared<TaskSession> {
        let id = Runtime::with(Runtime::current_id);
        let found = if self.pool.observer().is_set() && Observer::is_running() {
            self.observers_session(id)
        } else {
            self.latest.get().filter(|latest| latest.task == id).unwrap_or_else(|| self.find_session(id))
        };
        self.show(&found);
        found
    }

    #[inline(never)]
    fn find_session(&self, id: u64) -> Shared<TaskSession> {
        let known = self.sessions.borrow().get(&id).cloned();
        let found = known.unwrap_or_else(|| self.begin_session(id, &Runtime::task()).0);
        self.latest.replace(self.pool_object.is_some().then(|| found.clone()));
        found
    }

    /// An observer counts as a task of its own, so that it leaves the transaction, the insert id and the error of its task alone.
    #[cold]
    fn observers_session(&self, task: u64) -> Shared<TaskSession> {
        let id = task | 1 << 62;
        let known = self.sessions.borrow().get(&id).cloned();
        known.unwrap_or_else(|| {
            let (session, attachment) = self.begin_session(id, &Runtime::task());
            Observer::end_with_it(attachment);
            session
        })
    }

    /// `None` once PHP has freed the PDO.
    fn session_of(&self, task: &Task) -> Option<Shared<TaskSession>> {
        let known = self.sessions.borrow().get(&task.id).cloned();
        self.pool_object.is_some().then(|| known.unwrap_or_else(|| self.begin_session(task.id, task).0))
    }

    fn begin_session(&self, id: u64, task: &Task) -> (Shared<TaskSession>, Shared<dyn Attachment>) {
        let session = TaskSession::new(self.clone(), id);
        let attachment = Shared::new(session.clone()).unsize::<dyn Attachment>(|inner| inner);
        self.sessions.borrow_mut().insert(id, session.clone());
        task.attach(attachment.clone());
        (session, attachment)
    }
}

/// After a fatal error, or in the child of a fork. Returns the connections that the main script goes on with.
pub fn abandon_leases(is_forked: bool) -> Vec<Shared<Connection>> {
    let sessions = |all: &PooledPdos| {
        all.0.borrow().values().flat_map(|pdo| pdo.sessions.borrow().clone().into_values()).collect()
    };
    let sessions: Vec<_> = PooledPdos::with(sessions);
    let mut survivors = Vec::new();
    for session in sessions {
        let own = session.surviving_connection().filter(|_| !is_forked && session.task == Runtime::get().main().id);
        session.abandon(own.is_some());
        survivors.extend(own);
    }
    survivors
}
