//! What every connection of a pool gets: its init hook, and the attributes and callbacks that were set on its pooled PDO.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use crate::api::pool::Observer;
use crate::pdo::{
    connection::{AttributeValue, AttributeValues, CallText, Catalogue, Connection, Connections, TaskState, Waited},
    ffi::{Callback, throw},
};
use crate::pool::Nanos;
use crate::sql::Effects;
use crate::zend::{Callable, Shared, Slot, Tracer, Value};

/// What `PDO::ATTR_POOL_INIT` holds.
#[derive(Clone)]
pub enum InitOption {
    Hook(Callable),
    /// An array of strings.
    Statements(Value),
}

impl InitOption {
    fn run(&self, connection: &Connection, object: Value, has_list_run: bool) -> Waited<()> {
        let task = Shared::new(TaskState::default());
        match self {
            Self::Hook(hook) => hook.call(&[object]).map(drop),
            Self::Statements(list) => list.entries().enumerate().try_for_each(|(index, (_, sql))| {
                let sql = sql.as_bytes().unwrap_or_default();
                let effects = connection.classify(sql);
                // Behind a pooler its settings become data, as a task's do.
                if let Some(shared) =
                    Connections::by_key(connection.handle().key()).filter(|_| connection.handle().is_behind_pooler())
                {
                    let mut outcome = Ok(());
                    shared.run(&task, effects, CallText::Sql(sql), |guard| {
                        outcome = guard.driver().run_script(sql);
                        outcome.is_ok()
                    })?;
                    return outcome.map_err(|reason| {
                        throw("HY000", &format!("Cannot run statement {} of PDO::ATTR_POOL_INIT: {reason}", index + 1))
                    });
                }
                connection.note_set_up(sql, effects);
                if has_list_run {
                    return Ok(());
                }
                connection.command(&format!("run statement {} of PDO::ATTR_POOL_INIT", index + 1), |guard| {
                    guard.driver().run_script(sql)
                })
            }),
        }
    }
}

#[derive(Default)]
pub struct ConnectionInit {
    option: Slot<InitOption>,
    pub check_timeout: Rc<Cell<Nanos>>,
    pub observer: Slot<Observer>,
    pub catalogue: Rc<Catalogue>,
    /// Whether it serves a pooled PDO, which resets only the connections that need it.
    pub is_transparent: bool,
    defaults: AttributeValues,
    /// Counts the changes of the defaults, and of any task's own attributes.
    version: Cell<u64>,
    callbacks: RefCell<Vec<Shared<Callback>>>,
}

impl ConnectionInit {
    pub fn new(option: Option<InitOption>, catalogue: Rc<Catalogue>, is_transparent: bool) -> Shared<Self> {
        Shared::new(Self { option: option.into(), catalogue, is_transparent, ..Self::default() })
    }

    pub fn has_init(&self) -> bool {
        self.option.is_some()
    }

    pub fn has_init_hook(&self) -> bool {
        matches!(self.option.get(), Some(InitOption::Hook(_)))
    }

    /// Those of its init list.
    pub fn statements(&self) -> Vec<Box<[u8]>> {
        let Some(InitOption::Statements(list)) = self.option.get() else { return Vec::new() };
        list.entries().map(|(_, sql)| sql.as_bytes().unwrap_or_default().into()).collect()
    }

    /// For the task whose attributes those are, or else for all.
    pub fn set_attribute(&self, own: Option<&AttributeValues>, attribute: i64, value: AttributeValue) {
        self.version.update(|version| version + 1);
        own.unwrap_or(&self.defaults).set(attribute, value);
    }

    /// Identifies what `fit` gives a task with no attributes of its own. `None` if that includes a callback.
    pub fn shared_version(&self) -> Option<u64> {
        self.callbacks.borrow().is_empty().then(|| self.version.get())
    }

    /// That connection has it already.
    pub fn add_callback(&self, callback: Callback, connection: &Connection) {
        self.callbacks.borrow_mut().push(Shared::new(callback));
        connection.callbacks.update(|count| count + 1);
    }

    /// Applies what has been set for all, and on top of it the attributes of one task, given with its id.
    pub fn fit(&self, connection: &Connection, own: Option<(u64, &AttributeValues)>) -> Waited<()> {
        let (id, own) = own.filter(|(_, own)| !own.is_empty()).map_or((0, None), |(id, own)| (id + 1, Some(own)));
        connection.attributes.conform(connection, (self.version.get(), id), [Some(&self.defaults), own])?;
        let next =
            || Some((self.callbacks.borrow().get(connection.callbacks.get())?.clone(), connection.handle().guard()?));
        while let Some((callback, guard)) = next() {
            guard.replay(&callback)?;
            connection.callbacks.update(|count| count + 1);
        }
        Ok(())
    }

    /// What the init hook leaves is the state that every user starts from.
    pub fn initialise(&self, connection: &Connection, has_init: bool) -> Waited<()> {
        let Some((option, object)) = self.option.get().zip(connection.handle().object()) else { return Ok(()) };
        if connection.rules().has_pipelines && !has_init {
            connection.call_unseen(|guard| connection.look_for_pooler(guard))?;
        }
        option.run(connection, object, has_init)?;
        if connection.handle().is_behind_pooler() {
            connection.read_settings()?;
        }
        if connection.in_transaction() {
            return Err(throw("25001", "PDO::ATTR_POOL_INIT must not leave a transaction open"));
        }
        if connection.state().history().contains(Effects::MAKES_ID) && !connection.handle().is_behind_pooler() {
            connection.command("clear the insert id", |guard| guard.driver().clear_server_id())?;
        }
        let handover = connection.handover.get();
        connection.set_baseline();
        // No reset has come before a list that is still in force, so an earlier request's warnings may still be there.
        if has_init && matches!(option, InitOption::Statements(_)) {
            connection.handover.set(handover);
        }
        Ok(())
    }

    pub fn trace(&self, tracer: &Tracer) {
        self.option.peek(|option| match option {
            InitOption::Hook(hook) => tracer.add(hook.value()),
            InitOption::Statements(list) => tracer.add(list),
        });
        self.defaults.trace(tracer);
        for callback in self.callbacks.try_borrow().iter().flat_map(|all| all.iter()) {
            tracer.add(callback.arguments());
        }
    }

    pub fn clear(&self) {
        drop((self.option.take(), self.callbacks.take()));
        self.defaults.clear();
    }
}
