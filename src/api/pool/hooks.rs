//! The source of a pool that a script builds from callables.

use once_cell::sync::OnceCell;

use super::{Damage, Source};
use crate::runtime::Task;
use crate::zend::{Callable, Class, Result, Shared, Slot, Tracer, Value};

/// What a layer further down knows about objects of its own kind, for when a script pools them with its own hooks.
pub struct Inspector {
    pub class: &'static Class,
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
}

impl Hooks {
    fn all(&self) -> [&Slot<Callable>; 4] {
        [&self.factory, &self.reset, &self.ping, &self.close]
    }
}

fn call(hook: &Slot<Callable>, args: &[Value]) -> Result<Value> {
    hook.get().map_or_else(|| Ok(Value::null()), |hook| hook.call(args))
}

impl Source for Hooks {
    fn create(&self) -> Result<Value> {
        call(&self.factory, &[])
    }

    fn is_inert(&self, object: &Value) -> bool {
        !self.ping.is_some()
            && !self.reset.is_some()
            && INSPECTOR.get().is_none_or(|inspector| !object.is_a(inspector.class))
    }

    fn needs_ping(&self, _: &Value) -> bool {
        self.ping.is_some()
    }

    fn ping(&self, object: &Value) -> Result<bool> {
        call(&self.ping, std::slice::from_ref(object)).map(|answer| !answer.is_false())
    }

    fn needs_reset(&self, _: &Value) -> bool {
        self.reset.is_some()
    }

    fn reset(&self, object: &Value) -> Result<()> {
        call(&self.reset, std::slice::from_ref(object)).map(drop)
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
