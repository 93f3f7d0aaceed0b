//! The texts that MySQL has prepared before. Such a text can be prepared in the round trip of its execution. Any other is prepared at
//! once, because stock PDO reports a fault in it from `prepare()`.

use std::cell::{Cell, RefCell};

use foldhash::HashMap;

const MOST_TEXTS: usize = 1024;
/// A longer one would take a round trip of its own in any case.
const LONGEST_TEXT: usize = 8192;

thread_local! {
    /// Counts the statements of this process that may have changed a schema.
    static MIGRATIONS: Cell<u64> = const { Cell::new(0) };
}

/// The number of each one's parameters, by its key in the statement cache.
#[derive(Default)]
pub struct AcceptedTexts {
    parameters: RefCell<HashMap<Box<[u8]>, u32>>,
    migrations: Cell<u64>,
}

impl AcceptedTexts {
    pub fn note_migration() {
        MIGRATIONS.set(MIGRATIONS.get() + 1);
    }

    pub fn parameters_of(&self, key: &[u8]) -> Option<u32> {
        self.parameters.borrow().get(key).copied().filter(|_| self.migrations.get() == MIGRATIONS.get())
    }

    pub fn add(&self, key: &[u8], parameters: u32) {
        let mut all = self.parameters.borrow_mut();
        if self.migrations.replace(MIGRATIONS.get()) != MIGRATIONS.get() || all.len() >= MOST_TEXTS {
            all.clear();
        }
        if key.len() <= LONGEST_TEXT && !all.contains_key(key) {
            all.insert(key.into(), parameters);
        }
    }

    pub fn remove(&self, key: &[u8]) {
        self.parameters.borrow_mut().remove(key);
    }
}
