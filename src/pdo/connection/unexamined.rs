//! SQL that has run before the catalogue of stored code could judge it. What it has changed is worked out once another task could notice.

use std::cell::{Cell, OnceCell, RefCell};

use foldhash::HashSet;

use super::{Connection, task_state::TaskState};
use crate::pdo::rules::{Mentions, Setting, SettingLog, StoredCode};
use crate::sql::Effects;
use crate::zend::{Shared, Slot};

/// Of more SQL than this, only the names are remembered.
const MOST_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct Unexamined {
    texts: RefCell<HashSet<Box<[u8]>>>,
    bytes: Cell<usize>,
    /// What is left of the texts that have not fitted.
    mentions: RefCell<Option<Mentions>>,
    sender: Slot<Shared<TaskState>>,
    bequest: Slot<Bequest>,
}

/// The settings that unexamined SQL turns out to have made, for the tasks that its sender has spawned since.
pub(super) type Bequest = Shared<OnceCell<SettingLog>>;

impl Unexamined {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.bytes.get() == 0 && self.mentions.borrow().is_none()
    }

    pub(super) fn clear(&self) {
        self.bequest.take().inspect(|bequest| _ = bequest.set(SettingLog::default()));
        drop((self.texts.take(), self.bytes.take(), self.mentions.take(), self.sender.take()));
    }

    /// `None` unless that task has sent it.
    pub(super) fn bequest_of(&self, task: &TaskState) -> Option<Bequest> {
        if self.sender.is_some_and(|sender| sender.is(task)) && !self.bequest.is_some() {
            self.bequest.set(Shared::new(OnceCell::new()));
        }
        self.bequest.get().filter(|_| self.sender.is_some_and(|sender| sender.is(task)))
    }

    pub(super) fn has_only(&self, test: impl Fn(&[u8]) -> bool) -> bool {
        self.texts.borrow().iter().all(|sql| test(sql))
    }

    pub(super) fn has_heirs(&self) -> bool {
        self.bequest.is_some_and(|bequest| !bequest.is_unique())
    }
}

impl Connection {
    pub(super) fn remember(&self, task: &Shared<TaskState>, sql: &[u8]) {
        let unexamined = &self.unexamined;
        unexamined.sender.set(task.clone());
        if !unexamined.texts.borrow().contains(sql) {
            unexamined.texts.borrow_mut().insert(sql.into());
            if unexamined.bytes.replace(unexamined.bytes.get() + sql.len()) + sql.len() > MOST_BYTES {
                unexamined.mentions.replace(Some(self.take_mentions()));
            }
        }
    }

    fn take_mentions(&self) -> Mentions {
        let mut mentions = self.unexamined.mentions.take().unwrap_or_default();
        for sql in self.unexamined.texts.take() {
            mentions.add(&self.handle().readable(&sql), self.rules().dialect, self.handle().escapes_with_backslash());
        }
        self.unexamined.bytes.take();
        mentions
    }

    /// What that code has changed becomes the sender's.
    #[cold]
    pub(super) fn examine_past(&self, code: Option<&StoredCode>) {
        let mentions = self.take_mentions();
        let changes = code.map(|code| code.changes_by(&mentions)).unwrap_or_default();
        self.update(|state| state.note(changes.effects - Effects::READS_ID));
        let task = self.unexamined.sender.take().unwrap_or_else(|| Shared::new(TaskState::default()));
        if !changes.settings.is_empty() {
            let is_default = |name: &&str| code.is_some_and(|code| !code.may_set_at_login(name));
            self.assume_defaults(changes.settings.iter().map(|change| &*change.name).filter(is_default));
            self.note_earlier_changes(&task, &changes.settings);
        }
        let is_made = |setting: &Setting| changes.settings.iter().any(|change| change.name == setting.name);
        if let Some(bequest) = self.unexamined.bequest.take().filter(|bequest| !bequest.is_unique()) {
            bequest.get_or_init(|| task.settings.borrow().keeping(is_made).handed_down());
        }
        self.note_temporaries(&task, &changes, true);
    }
}
