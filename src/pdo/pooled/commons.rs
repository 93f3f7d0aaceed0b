//! What the tasks that use one pooled PDO have in common: its handle and its pool.

use std::cell::Cell;

use super::{convoys::Convoys, overlap::Overlaps, view::View};
use crate::api::pool::{Patience, Pool};
use crate::pdo::{
    connection::{Connections, Waited, sandbox_is_lost},
    ffi::{Dbh, Front, throw},
    rules::options,
    source::Connector,
    statement::Held,
};
use crate::pool::{NEVER, Reason, SECOND, seconds};
use crate::runtime::{Lock, Runtime};
use crate::zend::{Shared, Site, Slot, Thrown, Value};

pub struct Commons {
    pub(super) front: Shared<Front>,
    pub(super) connector: Shared<Connector>,
    pub(super) pool: Shared<Pool>,
    /// Empty once PHP has freed the PDO.
    pub(super) pool_object: Slot<Value>,
    /// A task keeps its connection until it ends.
    pub(super) is_dedicated: bool,
    /// The task that constructed it, whose attributes are everyone's defaults.
    pub(super) owner: u64,
    /// Where that task has sent set-up SQL, which reaches its own connection alone.
    pub(super) set_up_at: Slot<Site>,
    pub(super) overlaps: Overlaps,
    pub(super) convoys: Convoys,
    pub(super) sandbox: Slot<Shared<Sandbox>>,
    has_connected: Cell<bool>,
    shown: Slot<Shared<View>>,
}

/// The one connection that all tasks use while `ATTR_POOL_SANDBOX` is on, and whose turn it is.
pub(super) struct Sandbox {
    pub(super) held: Held,
    pub(super) turn: Shared<Lock>,
}

#[cold]
pub fn destroyed() -> Thrown {
    throw("08003", "The pooled PDO has been destroyed")
}

impl Commons {
    pub fn new(
        front: Shared<Front>,
        connector: Shared<Connector>,
        pool: Shared<Pool>,
        object: Value,
        depth: usize,
    ) -> Shared<Self> {
        let (set_up_at, overlaps, sandbox, has_connected, shown) = Default::default();
        let owner = Runtime::with(Runtime::current_id);
        let is_dedicated = connector.target().option(options::DEDICATED).is_some_and(|value| value.is_truthy());
        Shared::new(Self {
            convoys: Convoys::new(depth, pool.clone(), connector.clone()),
            front,
            connector,
            pool,
            pool_object: Some(object).into(),
            is_dedicated,
            owner,
            set_up_at,
            overlaps,
            sandbox,
            has_connected,
            shown,
        })
    }

    #[inline]
    pub fn dbh(&self) -> Dbh<'_> {
        self.front.dbh()
    }

    /// Whether reads may share a connection.
    #[inline]
    pub fn pipelines(&self) -> bool {
        self.convoys.depth > 1 && self.front.rules().has_pipelines && !self.is_dedicated
    }

    pub fn has_connected(&self) -> bool {
        self.has_connected.get()
    }

    #[inline]
    pub fn show(&self, view: &Shared<View>) {
        if !self.is_showing(view) {
            self.change_over(Some(view.clone()));
        }
    }

    pub fn hide(&self, view: &View) {
        if self.is_showing(view) {
            self.change_over(None);
        }
    }

    #[inline]
    fn is_showing(&self, view: &View) -> bool {
        self.shown.peek(|shown| shown.is(view)) == Some(true)
    }

    pub fn change_over(&self, view: Option<Shared<View>>) {
        if self.pool_object.is_some() {
            let former = self.shown.replace(view.clone());
            for view in [former, view].iter().flatten() {
                view.trade_with(self.dbh());
            }
        }
    }

    /// `preferred` is the address of a connection's PDO object.
    #[inline]
    pub fn acquire(&self, preferred: Option<usize>) -> Waited<Held> {
        self.acquire_with(preferred, Patience::Default)?.ok_or_else(destroyed)
    }

    /// `None` for a task that would share a connection, and has been invited to.
    #[inline]
    pub fn acquire_with(&self, preferred: Option<usize>, patience: Patience) -> Waited<Option<Held>> {
        loop {
            if let Some(sandbox) = self.sandbox.get() {
                if let Some(held) = self.take_turn_in(&sandbox)? {
                    return Ok(Some(held));
                }
                continue;
            }
            match self.acquire_from_pool(preferred, patience)? {
                Some(held) if self.sandbox.is_some() => self.give_back(&held, None),
                held => return Ok(held),
            }
        }
    }

    /// `None` if the sandbox has been closed meanwhile.
    #[cold]
    fn take_turn_in(&self, sandbox: &Sandbox) -> Waited<Option<Held>> {
        let runtime = Runtime::get();
        Lock::take(&sandbox.turn, &runtime)?;
        let is_current = self.sandbox.peek(|current| current.is(sandbox)) == Some(true);
        if is_current && !sandbox.held.connection.has_lost_sandbox() {
            return Ok(Some(sandbox.held.clone()));
        }
        sandbox.turn.release(&runtime);
        if is_current { Err(sandbox_is_lost()) } else { Ok(None) }
    }

    /// With a reason, the pool drops it.
    #[inline]
    pub fn give_back(&self, held: &Held, reason: Option<Reason>) {
        match self.sandbox.get().filter(|sandbox| sandbox.held.connection.is(&held.connection)) {
            Some(sandbox) => sandbox.turn.release(&Runtime::get()),
            None => _ = self.pool.give_back(&held.object, reason),
        }
    }

    /// The connection goes back to the pool, which resets it or, with a reason, drops it. Either rolls everything back.
    pub(super) fn close_sandbox(&self, reason: Option<Reason>) {
        if let Some(sandbox) = self.sandbox.take() {
            sandbox.held.connection.sandbox.take();
            sandbox.turn.release(&Runtime::get());
            self.give_back(&sandbox.held, reason);
        }
    }

    #[inline]
    fn acquire_from_pool(&self, preferred: Option<usize>, patience: Patience) -> Waited<Option<Held>> {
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
            && let Some(wire) = connection.link().wire()
        {
            self.front.learn_from(&wire);
        }
        Ok(Some(Held { connection, object }))
    }

    /// The value of one of the options that we add.
    pub fn option(&self, attribute: i64) -> Value {
        match attribute {
            options::ENABLED => true.into(),
            options::DEDICATED => self.is_dedicated.into(),
            options::SANDBOX => self.sandbox.is_some().into(),
            options::KEEP => self.connector.target().keep().into(),
            options::PIPELINE => self.convoys.depth.into(),
            options::MIN => self.pool.limits().min.into(),
            options::MAX => self.pool.limits().max.into(),
            options::STMT_CACHE_SIZE => self.connector.cache().size().into(),
            options::HEALTHCHECK_INTERVAL => match self.pool.settings().health_interval {
                NEVER => 0_i64.into(),
                interval if interval % SECOND == 0 => (interval / SECOND).into(),
                interval => seconds(interval).into(),
            },
            _ => self.connector.target().option(attribute).into(),
        }
    }
}
