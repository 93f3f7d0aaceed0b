//! The connections that the process keeps between requests. Under ZTS each thread has its own.

use std::{
    cell::{Cell, OnceCell, RefCell},
    collections::VecDeque,
    rc::Rc,
};

use foldhash::{HashMap, HashSet};

use super::config::PLAIN_CACHE_SIZE;
use crate::api::pool::KeptCounts;
use crate::pdo::{
    connection::{Catalogue, CustomSettings, KnownSetUps, Originals, StatementCache, Waited},
    driver::PreparedName,
    ffi::KeptHandle,
    rules::{Handover, PreparedStatements},
};
use crate::pool::{MILLISECOND, Nanos};
use crate::runtime::Runtime;
use crate::zend::{ini, mistakes, process_local};

/// With a key for each tenant, every worker would soon hold a session for each.
const MOST_KEYS: usize = 4;
const NOTICED_WITHIN: Nanos = 100 * MILLISECOND;
const MOST_EXPLANATIONS: usize = 100;

/// A connection goes only to a pool with the same key.
#[derive(PartialEq)]
pub struct KeepKey {
    /// The data source name, the options that act at connect, and the init list.
    pub target: Rc<[u8]>,
    /// The user and the password.
    pub login: Vec<u8>,
}

pub struct KeptConnection {
    pub key: Rc<KeepKey>,
    pub handle: KeptHandle,
    pub all_prepared: PreparedStatements<PreparedName>,
    /// What earlier requests have left that must be hidden.
    pub handover: Handover,
    /// They hold until the session is reset.
    pub originals: Originals,
    pub set_ups: KnownSetUps,
    pub custom_settings: CustomSettings,
    pub is_reset_sent: bool,
    pub born: Nanos,
    pub last_used: Nanos,
}

#[derive(Default)]
pub struct KeepStore {
    /// The least recently used comes first.
    idle: RefCell<VecDeque<KeptConnection>>,
    /// By the target of a key.
    catalogues: RefCell<HashMap<Rc<[u8]>, Rc<Catalogue>>>,
    plain_cache: OnceCell<Rc<StatementCache>>,
    /// Who has kept them.
    process: Cell<u32>,
    reused: Cell<u64>,
    dropped: Cell<u64>,
    names: Cell<u64>,
    explained: RefCell<HashSet<String>>,
}
process_local!(KeepStore);

impl KeepStore {
    /// A forked child uses none of its parent's.
    pub fn check_process(&self) {
        if self.process.replace(std::process::id()) != std::process::id() {
            self.idle.take().into_iter().for_each(|kept| kept.handle.disown());
        }
    }

    /// It forgets those of the targets that it keeps no connection to.
    pub fn catalogue(&self, target: &Rc<[u8]>) -> Rc<Catalogue> {
        let mut all = self.catalogues.borrow_mut();
        if !all.contains_key(target) {
            all.retain(|other, known| {
                Rc::strong_count(known) > 1 || self.idle.borrow().iter().any(|kept| kept.key.target == *other)
            });
        }
        all.entry(target.clone()).or_default().clone()
    }

    /// That of all plain PDOs.
    pub fn plain_cache(&self) -> Rc<StatementCache> {
        self.plain_cache.get_or_init(|| StatementCache::new(PLAIN_CACHE_SIZE).into()).clone()
    }

    pub fn new_number(&self) -> u64 {
        self.names.replace(self.names.get() + 1)
    }

    /// `most` is how many with that key there may be.
    pub fn has_room(&self, key: &KeepKey, most: usize) -> bool {
        self.check_process();
        ini::max_kept() > 0 && self.idle.borrow().iter().filter(|kept| *kept.key == *key).count() < most
    }

    pub fn put(&self, kept: KeptConnection) {
        self.idle.borrow_mut().push_back(kept);
        let surplus = || Some(self.idle.borrow_mut()).filter(|idle| idle.len() > ini::max_kept())?.pop_front();
        while let Some(oldest) = surplus() {
            self.close(oldest);
        }
        if self.idle.borrow().len() <= MOST_KEYS {
            return;
        }
        let mut keys = Vec::<Rc<KeepKey>>::new();
        for kept in self.idle.borrow().iter().rev() {
            if !keys.contains(&kept.key) {
                keys.push(kept.key.clone());
            }
        }
        if let Some(oldest) = keys.get(MOST_KEYS) {
            self.close_all(|key| *key == **oldest);
        }
    }

    /// The most recently used.
    pub fn take(&self, key: &KeepKey) -> Option<KeptConnection> {
        self.check_process();
        let mut idle = self.idle.borrow_mut();
        idle.iter().rposition(|kept| *kept.key == *key).and_then(|place| idle.remove(place))
    }

    pub fn close(&self, kept: KeptConnection) {
        self.count(false);
        kept.handle.close();
    }

    pub fn close_all(&self, is_meant: impl Fn(&KeepKey) -> bool) {
        self.check_process();
        let (meant, others): (VecDeque<_>, _) = self.idle.take().into_iter().partition(|kept| is_meant(&kept.key));
        self.idle.replace(others);
        meant.into_iter().for_each(|kept| self.close(kept));
    }

    /// False if there were none.
    pub fn close_everything(&self) -> bool {
        let had_any = !self.is_empty();
        self.close_all(|_| true);
        had_any
    }

    pub fn is_empty(&self) -> bool {
        self.idle.borrow().is_empty()
    }

    /// Nothing tells us when the server has freed what other sessions of ours have given up.
    pub fn let_server_notice() -> Waited<()> {
        let Some(runtime) = Runtime::active() else {
            std::thread::sleep(std::time::Duration::from_nanos(NOTICED_WITHIN));
            return Ok(());
        };
        runtime.sleep(NOTICED_WITHIN)
    }

    /// Logs why a connection is not kept, once for each reason and process.
    #[cold]
    pub fn explain<T>(reason: &str) -> Option<T> {
        let is_new = |all: &mut HashSet<String>| all.len() < MOST_EXPLANATIONS && all.insert(reason.into());
        if ini::logs_mistakes() && Self::with(|store| is_new(&mut store.explained.borrow_mut())) {
            let setting = if ini::keeps_pdo() { "async_pool.keep_pdo" } else { "PDO::ATTR_POOL_KEEP" };
            mistakes::write(&format!("{setting} cannot keep a connection, because {}", reason.trim_end()));
        }
        None
    }

    /// What has come of one that was taken.
    pub fn count(&self, is_reused: bool) {
        if is_reused { &self.reused } else { &self.dropped }.update(|count| count + 1);
    }

    pub fn counts(&self) -> KeptCounts {
        self.check_process();
        KeptCounts { idle: self.idle.borrow().len() as u64, reused: self.reused.get(), dropped: self.dropped.get() }
    }
}
