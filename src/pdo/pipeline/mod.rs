//! `ATTR_POOL_PIPELINE`. A shared pipeline is one lease of a connection, in which several tasks each have a slot for one read.
//!
//! A task that wants a slot queues in the pool like any other, and only the first in the queue is invited. So while that one
//! needs a connection to itself, the pipelines empty.

mod batch;
mod read;
mod shared;

pub use batch::{PlanKey, UnsharedBatch, exec_with_riders};
pub use read::{SharedRead, can_share};
pub use shared::SharedPipeline;

use std::cell::{Cell, RefCell};

use foldhash::HashMap;

use crate::api::pool::{Patience, Pool, Supply};
use crate::pdo::{
    connection::Waited,
    pool::{Connector, LeasedConnection, TaskSession},
};
use crate::pool::{MILLISECOND, Nanos};
use crate::runtime::{Runtime, Task, Wait, now};
use crate::sql::Effects;
use crate::zend::{Shared, ini};

/// Nobody joins a pipeline whose first read has taken this long.
const SLOW: Nanos = 100 * MILLISECOND;

enum Assignment {
    Own(LeasedConnection),
    Slot(Shared<SharedPipeline>),
}

pub struct SharedPipelines {
    /// How many slots each has.
    pub depth: usize,
    pool: Shared<Pool>,
    connector: Shared<Connector>,
    all: RefCell<Vec<Shared<SharedPipeline>>>,
    /// The slots of the tasks that have been invited and have not run yet, by their ids.
    offers: RefCell<HashMap<u64, Shared<SharedPipeline>>>,
    /// How many readers are getting a connection from the pool, and the tasks that hope to join those.
    acquiring: Cell<usize>,
    followers: RefCell<Vec<Shared<Task>>>,
}

impl SharedPipelines {
    pub fn new(depth: usize, pool: Shared<Pool>, connector: Shared<Connector>) -> Self {
        Self {
            depth,
            pool,
            connector,
            all: RefCell::default(),
            offers: RefCell::default(),
            acquiring: Cell::default(),
            followers: RefCell::default(),
        }
    }

    fn is_current(&self, pipeline: &SharedPipeline) -> bool {
        pipeline.is_sound() && self.connector.init.shared_version() == Some(pipeline.init_version)
    }

    fn is_open(&self, pipeline: &SharedPipeline, now: Nanos) -> bool {
        let is_moving = pipeline.busy_since().is_none_or(|since| now.saturating_sub(since) < SLOW);
        pipeline.slots.get() < self.depth && is_moving && self.is_current(pipeline)
    }

    fn emptiest(&self, is_fit: impl Fn(&SharedPipeline) -> bool) -> Option<Shared<SharedPipeline>> {
        self.all
            .borrow()
            .iter()
            .filter(|pipeline| is_fit(pipeline))
            .min_by_key(|pipeline| pipeline.slots.get())
            .cloned()
    }

    /// Whether the pool has a connection that is not stuck, or may make one.
    fn has_way_round(&self) -> bool {
        let now = now();
        self.all.borrow().iter().filter(|pipeline| pipeline.is_stuck(now)).count() < self.pool.limits().max
    }

    /// A connection on which to prepare a read, which is the one that it is likely to run on.
    fn likeliest(&self) -> Option<LeasedConnection> {
        let pipeline = self.emptiest(|pipeline| self.is_current(pipeline)).filter(|_| self.would_share());
        pipeline.map(|pipeline| pipeline.leased.clone())
    }

    /// A pool grows before its connections are shared. But one beyond those that the process keeps would serve only this request.
    /// While a task has one to itself, it may hold a lock that a read waits for, and wait for the read behind that.
    fn would_share(&self) -> bool {
        match self.pool.supply() {
            Supply::Idle => false,
            Supply::Room(size) => {
                self.connector.keeps()
                    && (self.connector.connect_args.keep()..=self.all.borrow().len() + self.acquiring.get())
                        .contains(&size)
            }
            Supply::Nothing | Supply::Queue => true,
        }
    }

    /// `acquire` waits in the pool, and gives `None` if the task has been invited.
    fn find_assignment(&self, acquire: impl Fn() -> Waited<Option<LeasedConnection>>) -> Waited<Assignment> {
        let runtime = Runtime::get();
        // If a connect fails, following again would add the time of each attempt to the next.
        let (task, mut may_follow) = (runtime.current(), true);
        loop {
            let supply = self.pool.supply();
            if supply != Supply::Queue && self.would_share() {
                let now = now();
                let pipeline = self.emptiest(|pipeline| self.is_open(pipeline, now));
                if let Some(pipeline) = pipeline.filter(|pipeline| self.pool.renew(&pipeline.leased.object)) {
                    pipeline.slots.update(|slots| slots + 1);
                    return Ok(Assignment::Slot(pipeline));
                }
                if supply != Supply::Nothing
                    && std::mem::take(&mut may_follow)
                    && self.followers.borrow().len() < self.acquiring.get() * (self.depth - 1)
                {
                    self.follow(&runtime, &task)?;
                    continue;
                }
            }
            self.acquiring.update(|count| count + 1);
            let outcome = acquire();
            self.acquiring.update(|count| count.saturating_sub(1));
            self.followers.take().iter().for_each(|follower| runtime.wake(follower));
            let offer = self.offers.borrow_mut().remove(&task.id);
            match (outcome, offer) {
                (Ok(None), Some(pipeline)) => return Ok(Assignment::Slot(pipeline)),
                (outcome, offer) => {
                    offer.inspect(|pipeline| self.leave(pipeline));
                    if let Some(leased) = outcome? {
                        return Ok(Assignment::Own(leased));
                    }
                }
            }
        }
    }

    #[cold]
    fn follow(&self, runtime: &Runtime, task: &Shared<Task>) -> Waited<()> {
        self.followers.borrow_mut().push(task.clone());
        let outcome = runtime.park(task, Wait::Queue("a connection that another task is getting from the pool"));
        self.followers.borrow_mut().retain(|follower| !follower.is(task));
        outcome
    }

    /// Makes a pipeline of a connection that the calling task has, with a slot for that task. `None` if it cannot be shared.
    fn open(&self, leased: &LeasedConnection) -> Waited<Option<Shared<SharedPipeline>>> {
        let Some(version) = self.connector.init.shared_version() else { return Ok(None) };
        let pipeline = if self.pool.renew(&leased.object) { SharedPipeline::open(leased, version)? } else { None };
        Ok(pipeline.inspect(|pipeline| {
            self.all.borrow_mut().push(pipeline.clone());
            self.fill(pipeline);
        }))
    }

    fn fill(&self, pipeline: &Shared<SharedPipeline>) {
        while self.pool.wanted_since().is_some()
            && self.is_open(pipeline, now())
            && let Some(task) = self.pool.invite(&pipeline.leased.object)
        {
            pipeline.slots.update(|slots| slots + 1);
            self.offers.borrow_mut().insert(task, pipeline.clone());
        }
    }

    /// The last task to leave gives the connection back.
    fn leave(&self, pipeline: &Shared<SharedPipeline>) {
        pipeline.slots.update(|slots| slots - 1);
        if pipeline.slots.get() > 0 {
            return self.fill(pipeline);
        }
        self.all.borrow_mut().retain(|other| !other.is(pipeline));
        pipeline.close();
        self.pool.give_back(&pipeline.leased.object, None);
    }

    /// Their tasks will never run again. The connections stay until the request ends, because freeing them would run PHP code.
    pub fn abandon(&self) {
        std::mem::forget(Shared::new((self.all.take(), self.offers.take(), self.followers.take())));
        self.acquiring.set(0);
    }
}

impl Shared<TaskSession> {
    /// As `connection`, for preparing that SQL. It may be one that other tasks are using, which serves only if nothing must be sent.
    pub fn connection_for_preparing(&self, sql: &[u8]) -> Waited<LeasedConnection> {
        if self.may_share() && !self.leased.is_some() {
            let likeliest = self.pdo.pipelines.likeliest();
            let rules = self.pdo.proxy.rules();
            let effects =
                likeliest.as_ref().map_or_else(|| rules.classify(sql, false), |leased| leased.connection.classify(sql));
            if effects.is_plain_read() {
                return likeliest.map_or_else(|| self.find_assignment(effects), Ok);
            }
        }
        self.connection(&|connection| connection.classify(sql))
    }

    /// As `connection`, for a plain read. If the task has a slot afterwards, other tasks may be using it too.
    pub fn connection_for_reading(&self, effects: Effects) -> Waited<LeasedConnection> {
        if !self.may_share() {
            return self.connection(&|_| effects);
        }
        let leased = self.find_assignment(effects)?;
        if !self.pipeline.is_some() && Runtime::has_had_tasks() {
            leased.connection.examine_now()?;
        }
        // An insert id that the task has on the server would have to be saved first, in a round trip.
        if !self.pipeline.is_some()
            && !self.state.has_id_on_server()
            && leased.connection.settings.is_untouched()
            && let Some(pipeline) = self.pdo.pipelines.open(&leased)?
        {
            drop((self.leased.take(), leased.connection.holder.take()));
            self.pipeline.set(pipeline);
        }
        Ok(leased)
    }

    /// The connection that it has a slot on, or else one of its own.
    fn find_assignment(&self, effects: Effects) -> Waited<LeasedConnection> {
        let (pdo, pipelines) = (&self.pdo, &self.pdo.pipelines);
        self.check_lease(&|_| effects)?;
        loop {
            if pdo.sandbox.is_some() {
                return self.connection(&|_| effects);
            }
            match self.pipeline.get() {
                Some(pipeline) if pipelines.is_current(&pipeline) => {
                    return Ok(pipeline.leased.clone());
                }
                _ => self.leave_pipeline(),
            }
            if let Some(leased) = self.leased.get() {
                return self.fit(leased);
            }
            let acquire = || pdo.acquire_with(self.state.last_object_address(), Patience::Sharing);
            match pipelines.find_assignment(acquire)? {
                Assignment::Own(leased) if pdo.sandbox.is_some() => pdo.release(&leased, None),
                Assignment::Own(leased) => drop(self.begin_lease(leased)),
                Assignment::Slot(pipeline) => self.pipeline.set(pipeline),
            }
        }
    }
}

impl TaskSession {
    /// Whether its plain reads may run among those of other tasks.
    fn may_share(&self) -> bool {
        self.pdo.shares_connections()
            && self.lease().may_share()
            && self.attributes.is_empty()
            && !self.state.membership.is_some()
            && self.state.settings.borrow().entries().next().is_none()
            && self.state.temporaries.borrow().is_empty()
            && !self.pdo.sandbox.is_some()
            && Runtime::with(|runtime| runtime.has_other_tasks() && runtime.can_switch())
            && ini::yields()
    }

    pub fn leave_pipeline(&self) {
        if let Some(pipeline) = self.pipeline.take() {
            self.pdo.pipelines.leave(&pipeline);
        }
    }
}
