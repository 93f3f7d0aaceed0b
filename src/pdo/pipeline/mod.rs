//! `ATTR_POOL_PIPELINE`. A shared pipeline is one lease of a connection, in which several tasks each have a slot for one read.
//!
//! A task that wants a slot queues in the pool like any other, and only the first in the queue is invited. So while that one
//! needs a connection to itself, the pipelines empty.

mod batch;
mod shared;

pub use batch::{Solo, can_share, fly_shared};
pub use shared::Convoy;

use std::cell::{Cell, RefCell};

use foldhash::HashMap;

use crate::api::pool::{Patience, Pool, Supply};
use crate::pdo::{
    connection::Waited,
    pool::{Connector, Held, TaskUse},
};
use crate::pool::{MILLISECOND, Nanos};
use crate::runtime::{Runtime, Task, Wait, now};
use crate::sql::Effects;
use crate::zend::{Shared, ini};

/// Nobody joins a convoy whose first read has taken this long.
const SLOW: Nanos = 100 * MILLISECOND;

enum Place {
    Own(Held),
    Seat(Shared<Convoy>),
}

pub struct Convoys {
    /// How many seats each has.
    pub depth: usize,
    pool: Shared<Pool>,
    connector: Shared<Connector>,
    all: RefCell<Vec<Shared<Convoy>>>,
    /// The seats of the tasks that have been invited and have not run yet, by their ids.
    offers: RefCell<HashMap<u64, Shared<Convoy>>>,
    /// How many readers are getting a connection from the pool, and the tasks that hope to join those.
    fetchers: Cell<usize>,
    followers: RefCell<Vec<Shared<Task>>>,
}

impl Convoys {
    pub fn new(depth: usize, pool: Shared<Pool>, connector: Shared<Connector>) -> Self {
        Self {
            depth,
            pool,
            connector,
            all: RefCell::default(),
            offers: RefCell::default(),
            fetchers: Cell::default(),
            followers: RefCell::default(),
        }
    }

    fn is_current(&self, convoy: &Convoy) -> bool {
        convoy.is_sound() && self.connector.outfit.shared_version() == Some(convoy.init_version)
    }

    fn is_open(&self, convoy: &Convoy, now: Nanos) -> bool {
        let is_moving = convoy.busy_since().is_none_or(|since| now.saturating_sub(since) < SLOW);
        convoy.seats.get() < self.depth && is_moving && self.is_current(convoy)
    }

    fn emptiest(&self, is_fit: impl Fn(&Convoy) -> bool) -> Option<Shared<Convoy>> {
        self.all.borrow().iter().filter(|convoy| is_fit(convoy)).min_by_key(|convoy| convoy.seats.get()).cloned()
    }

    /// A connection on which to prepare a read, which is the one that it is likely to run on.
    fn likeliest(&self) -> Option<Held> {
        let convoy = self.emptiest(|convoy| self.is_current(convoy)).filter(|_| self.would_share());
        convoy.map(|convoy| convoy.held.clone())
    }

    /// A pool grows before its connections are shared. But one beyond those that the process keeps would serve only this request.
    /// While a task has one to itself, it may hold a lock that a read waits for, and wait for the read behind that.
    fn would_share(&self) -> bool {
        match self.pool.supply() {
            Supply::Idle => false,
            Supply::Room(size) => {
                self.connector.keeps()
                    && (self.connector.target.keep()..=self.all.borrow().len() + self.fetchers.get()).contains(&size)
            }
            Supply::Nothing | Supply::Queue => true,
        }
    }

    /// `acquire` waits in the pool, and gives `None` if the task has been invited.
    fn find_place(&self, acquire: impl Fn() -> Waited<Option<Held>>) -> Waited<Place> {
        let runtime = Runtime::get();
        // If a connect fails, following again would add the time of each attempt to the next.
        let (task, mut may_follow) = (runtime.current(), true);
        loop {
            let supply = self.pool.supply();
            if supply != Supply::Queue && self.would_share() {
                let now = now();
                let convoy = self.emptiest(|convoy| self.is_open(convoy, now));
                if let Some(convoy) = convoy.filter(|convoy| self.pool.renew(&convoy.held.object)) {
                    convoy.seats.update(|seats| seats + 1);
                    return Ok(Place::Seat(convoy));
                }
                if supply != Supply::Nothing
                    && std::mem::take(&mut may_follow)
                    && self.followers.borrow().len() < self.fetchers.get() * (self.depth - 1)
                {
                    self.follow(&runtime, &task)?;
                    continue;
                }
            }
            self.fetchers.update(|count| count + 1);
            let outcome = acquire();
            self.fetchers.update(|count| count.saturating_sub(1));
            self.followers.take().iter().for_each(|follower| runtime.wake(follower));
            let offer = self.offers.borrow_mut().remove(&task.id);
            match (outcome, offer) {
                (Ok(None), Some(convoy)) => return Ok(Place::Seat(convoy)),
                (outcome, offer) => {
                    offer.inspect(|convoy| self.leave(convoy));
                    if let Some(held) = outcome? {
                        return Ok(Place::Own(held));
                    }
                }
            }
        }
    }

    #[cold]
    fn follow(&self, runtime: &Runtime, task: &Shared<Task>) -> Waited<()> {
        self.followers.borrow_mut().push(task.clone());
        let outcome = runtime.park(task, Wait::Line("a connection that another task is getting from the pool"));
        self.followers.borrow_mut().retain(|follower| !follower.is(task));
        outcome
    }

    /// Makes a convoy of a connection that the calling task has, with a seat for that task. `None` if it cannot be shared.
    fn form(&self, held: &Held) -> Waited<Option<Shared<Convoy>>> {
        let Some(version) = self.connector.outfit.shared_version() else { return Ok(None) };
        let convoy = if self.pool.renew(&held.object) { Convoy::open(held, version)? } else { None };
        Ok(convoy.inspect(|convoy| {
            self.all.borrow_mut().push(convoy.clone());
            self.fill(convoy);
        }))
    }

    fn fill(&self, convoy: &Shared<Convoy>) {
        while self.pool.wanted_since().is_some()
            && self.is_open(convoy, now())
            && let Some(task) = self.pool.invite(&convoy.held.object)
        {
            convoy.seats.update(|seats| seats + 1);
            self.offers.borrow_mut().insert(task, convoy.clone());
        }
    }

    /// The last task to leave gives the connection back.
    fn leave(&self, convoy: &Shared<Convoy>) {
        convoy.seats.update(|seats| seats - 1);
        if convoy.seats.get() > 0 {
            return self.fill(convoy);
        }
        self.all.borrow_mut().retain(|other| !other.is(convoy));
        convoy.close();
        self.pool.give_back(&convoy.held.object, None);
    }

    /// Their tasks will never run again. The connections stay until the request ends, because freeing them would run PHP code.
    pub fn abandon(&self) {
        std::mem::forget(Shared::new((self.all.take(), self.offers.take(), self.followers.take())));
        self.fetchers.set(0);
    }
}

impl Shared<TaskUse> {
    /// As `connection`, for preparing that SQL. Where that sends nothing, it may be one that other tasks are using.
    #[inline]
    pub fn connection_for_preparing(&self, sql: &[u8]) -> Waited<Held> {
        if self.may_share() && !self.held.is_some() {
            let likeliest = self.pdo.convoys.likeliest();
            let rules = self.pdo.front.rules();
            let effects =
                likeliest.as_ref().map_or_else(|| rules.classify(sql, false), |held| held.connection.classify(sql));
            if effects.is_plain_read() {
                return likeliest.map_or_else(|| self.find_place(effects), Ok);
            }
        }
        self.connection(&|connection| connection.classify(sql))
    }

    /// As `connection`, for a plain read. If the task has a seat afterwards, other tasks may be using it too.
    pub fn connection_for_reading(&self, effects: Effects) -> Waited<Held> {
        if !self.may_share() {
            return self.connection(&|_| effects);
        }
        let held = self.find_place(effects)?;
        // An insert id that the task has on the server would have to be saved first, in a round trip.
        if !self.seat.is_some()
            && !self.visitor.has_id_on_server()
            && !held.connection.is_sandboxed()
            && let Some(convoy) = self.pdo.convoys.form(&held)?
        {
            drop((self.held.take(), held.connection.holder.take()));
            self.seat.set(convoy);
        }
        Ok(held)
    }

    /// The connection that it has a seat on, or else one of its own.
    fn find_place(&self, effects: Effects) -> Waited<Held> {
        let (pdo, convoys) = (&self.pdo, &self.pdo.convoys);
        self.check_lease(&|_| effects)?;
        loop {
            match self.seat.get() {
                Some(convoy) if convoys.is_current(&convoy) && !pdo.sandbox.is_some() => {
                    return Ok(convoy.held.clone());
                }
                _ => self.leave_seat(),
            }
            if let Some(held) = self.held.get() {
                return self.fit(held);
            }
            let acquire = || pdo.acquire_with(self.visitor.last_object_address(), Patience::Sharing);
            match if pdo.sandbox.is_some() { Place::Own(pdo.acquire(None)?) } else { convoys.find_place(acquire)? } {
                Place::Own(held) => drop(self.begin_lease(held)),
                Place::Seat(convoy) => self.seat.set(convoy),
            }
        }
    }
}

impl TaskUse {
    /// Whether its plain reads may run among those of other tasks.
    #[inline]
    fn may_share(&self) -> bool {
        self.pdo.pipelines()
            && self.tenure().may_share()
            && self.attributes.is_empty()
            && !self.pdo.sandbox.is_some()
            && Runtime::with(|runtime| runtime.has_other_tasks() && runtime.can_switch())
            && ini::yields()
    }

    #[inline]
    pub fn leave_seat(&self) {
        if let Some(convoy) = self.seat.take() {
            self.pdo.convoys.leave(&convoy);
        }
    }
}
