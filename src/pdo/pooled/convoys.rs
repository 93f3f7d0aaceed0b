//! `ATTR_POOL_PIPELINE`. A *convoy* is one lease of a connection, in which several tasks each have a *seat* for one read.
//!
//! A task that wants a seat queues in the pool like any other, and only the first in the queue is invited. So while that one
//! needs a connection to itself, the convoys empty.

use std::cell::{Cell, RefCell};

use foldhash::HashMap;

use crate::api::pool::{Pool, Supply};
use crate::pdo::{
    connection::{Pipeline, Waited},
    source::Connector,
    statement::Held,
};
use crate::pool::{MILLISECOND, Nanos};
use crate::runtime::{Runtime, Task, Wait, now};
use crate::zend::Shared;

/// Nobody joins a convoy whose first read has taken this long.
const SLOW: Nanos = 100 * MILLISECOND;

pub struct Convoy {
    pub held: Held,
    pub pipeline: Shared<Pipeline>,
    seats: Cell<usize>,
    /// Which attributes its connection has. It cannot be given others meanwhile.
    outfit: u64,
}

pub enum Place {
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
        let (all, offers, fetchers, followers) = Default::default();
        Self { depth, pool, connector, all, offers, fetchers, followers }
    }

    pub fn is_current(&self, convoy: &Convoy) -> bool {
        convoy.pipeline.is_sound() && self.connector.outfit().shared_version() == Some(convoy.outfit)
    }

    fn is_open(&self, convoy: &Convoy, now: Nanos) -> bool {
        let is_moving = convoy.pipeline.busy_since().is_none_or(|since| now.saturating_sub(since) < SLOW);
        convoy.seats.get() < self.depth && is_moving && self.is_current(convoy)
    }

    fn emptiest(&self, is_fit: impl Fn(&Convoy) -> bool) -> Option<Shared<Convoy>> {
        self.all.borrow().iter().filter(|convoy| is_fit(convoy)).min_by_key(|convoy| convoy.seats.get()).cloned()
    }

    /// A connection on which to prepare a read, which is the one that it is likely to run on.
    pub fn likeliest(&self) -> Option<Held> {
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
                    && (self.connector.target().keep()..=self.all.borrow().len() + self.fetchers.get()).contains(&size)
            }
            Supply::Nothing | Supply::Queue => true,
        }
    }

    /// `acquire` waits in the pool, and gives `None` if the task has been invited.
    pub fn find_place(&self, acquire: impl Fn() -> Waited<Option<Held>>) -> Waited<Place> {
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
    pub fn form(&self, held: &Held) -> Waited<Option<Shared<Convoy>>> {
        let Some(outfit) = self.connector.outfit().shared_version() else { return Ok(None) };
        let pipeline = if self.pool.renew(&held.object) { Pipeline::open(&held.connection)? } else { None };
        Ok(pipeline.map(|pipeline| {
            let convoy = Shared::new(Convoy {
                held: held.clone(),
                pipeline: Shared::new(pipeline),
                seats: Cell::new(1),
                outfit,
            });
            self.all.borrow_mut().push(convoy.clone());
            self.fill(&convoy);
            convoy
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
    pub fn leave(&self, convoy: &Shared<Convoy>) {
        convoy.seats.update(|seats| seats - 1);
        if convoy.seats.get() > 0 {
            return self.fill(convoy);
        }
        self.all.borrow_mut().retain(|other| !other.is(convoy));
        convoy.pipeline.close();
        self.pool.give_back(&convoy.held.object, None);
    }

    /// Their tasks will never run again. The connections stay until the request ends, because freeing them would run PHP code.
    pub fn abandon(&self) {
        std::mem::forget(Shared::new((self.all.take(), self.offers.take(), self.followers.take())));
        self.fetchers.set(0);
    }
}
