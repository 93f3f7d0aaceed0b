//! The source of a pool that a script builds from callables.

use std::cell::Cell;

use once_cell::sync::OnceCell;

use super::{Damage, POOL_EXCEPTION, Source};
use crate::cooperate::{Returning, share_settings};
use crate::runtime::Task;
use crate::zend::{Callable, Class, Result, Shared, Slot, Tracer, Value};

/// What a layer further down knows about objects of its own kind, for when a script pools them with its own hooks.
pub struct Inspector {
    pub class: &'static Class,
    pub returning: Returning,
    pub damage: fn(&Value) -> Option<Damage>,
    pub disown: fn(&Value),
}

static INSPECTOR: OnceCell<Inspector> = OnceCell::new();

pub fn inspect_objects_with(inspector: Inspector) {
    INSPECTOR.get_or_init(|| inspector);
}

pub(super) struct Hooks {
    pub(super) factory: Slot<Callable>,
    pub(super) reset: Slot<Callable>,
    pub(super) ping: Slot<Callable>,
    pub(super) close: Slot<Callable>,
    /// Whether the factory has made a client that can have a transaction open.
    pub(super) has_clients: Cell<bool>,
}

impl Hooks {
    fn all(&self) -> [&Slot<Callable>; 4] {
        [&self.factory, &self.reset, &self.ping, &self.close]
    }

    /// The way to roll back, if the object has something open.
    fn unfinished(&self, object: &Value) -> Option<&'static Returning> {
        self.has_clients.get().then(|| returning(object))?.filter(|client| (client.is_unfinished)(object))
    }

    fn roll_back(&self, object: &Value) -> Result<()> {
        self.unfinished(object).map_or(Ok(()), |client| (client.roll_back)(object))
    }
}

fn returning(object: &Value) -> Option<&'static Returning> {
    let inspector = INSPECTOR.get().filter(|inspector| object.is_a(inspector.class));
    inspector.map(|inspector| &inspector.returning).or_else(|| Returning::of(object))
}

fn call(hook: &Slot<Callable>, args: &[Value]) -> Result<Value> {
    hook.get().map_or_else(|| Ok(Value::null()), |hook| hook.call(args))
}

impl Source for Hooks {
    fn create(&self) -> Result<Value> {
        let object = call(&self.factory, &[])?;
        if returning(&object).is_some() {
            self.has_clients.set(true);
            share_settings(&object);
        }
        Ok(object)
    }

    fn is_inert(&self, _: &Value) -> bool {
        !self.ping.is_some() && !self.reset.is_some() && !self.has_clients.get()
    }

    fn needs_ping(&self, _: &Value) -> bool {
        self.ping.is_some()
    }

    fn ping(&self, object: &Value) -> Result<bool> {
        call(&self.ping, std::slice::from_ref(object)).map(|answer| !answer.is_false())
    }

    fn needs_reset(&self, object: &Value) -> bool {
        self.reset.is_some() || self.unfinished(object).is_some()
    }

    fn reset(&self, object: &Value) -> Result<()> {
        // The rollback comes first, because much of what a hook may do would commit.
        self.roll_back(object)?;
        call(&self.reset, std::slice::from_ref(object))?;
        match self.unfinished(object) {
            Some(_) => Err(POOL_EXCEPTION
                .throw("Async\\Pool: a connection still has a transaction or a reply open after its reset")),
            None => Ok(()),
        }
    }

    fn closes_in_php(&self) -> bool {
        self.close.is_some()
    }

    fn close(&self, object: &Value) -> Result<Option<Shared<Task>>> {
        call(&self.close, std::slice::from_ref(object)).map(|_| None)
    }

    fn damage(&self, object: &Value) -> Option<Damage> {
        (INSPECTOR.get()?.damage)(object)
    }

    fn disown(&self, object: &Value) {
        crate::cooperate::disown(object);
        if let Some(inspector) = INSPECTOR.get() {
            (inspector.disown)(object);
        }
    }

    fn trace(&self, tracer: &Tracer) {
        self.all().iter().for_each(|hook| _ = hook.peek(|hook| tracer.add(hook.value())));
    }

    fn clear(&self) {
        self.all().iter().for_each(|hook| drop(hook.take()));
    }
}
