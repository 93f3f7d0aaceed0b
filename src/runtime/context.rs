//! The values of `Context`. A task starts with those that its spawner had, whichever scope it is spawned in.

use super::{
    Runtime, Task,
    scope::Role,
    task::{Binding, Extras},
};
use crate::zend::{Exception, Result, Shared, Value, exception};

impl Task {
    /// Innermost first. Those of the script's own fibers can end out of order.
    fn bindings(&self) -> impl Iterator<Item = Shared<Binding>> {
        let (id, first) = (self.id, self.extras.get().and_then(|extras| extras.context.get()));
        std::iter::successors(first, |binding| binding.outer.clone())
            .filter(move |binding| binding.over_for.get() != Some(id))
    }

    pub(super) fn hand_context_down(&self, child: &Self) {
        if let Some(context) = self.bindings().next() {
            child.extras.set(Shared::new(Extras { context: Some(context).into(), ..Extras::default() }));
        }
    }

    /// Says whether it had any. Destructors may run.
    #[inline(always)]
    pub(super) fn drop_context(&self) -> bool {
        self.extras.is_some() && self.extras().context.take().is_some()
    }
}

impl Runtime {
    /// As `scope`, where the body and the tasks that it spawns find the value under that key.
    pub fn with_context<T>(&self, key: Value, value: Value, body: impl FnOnce() -> Result<T>) -> Result<T> {
        let (task, scope) = (self.current(), self.enter(Role::Plain));
        let binding = Shared::new(Binding { key, value, outer: task.bindings().next(), over_for: None.into() });
        task.extras().context.set(binding.clone());
        scope.is_watched.set(true);
        let outcome = self.conclude(&scope, exception::catch(body()));
        binding.over_for.set(Some(task.id));
        task.extras().context.replace(task.bindings().next());
        drop(binding);
        outcome.map_err(Exception::throw)
    }

    pub fn context_value(&self, key: &[u8]) -> Option<Value> {
        self.current()
            .bindings()
            .find(|binding| binding.key.as_bytes() == Some(key))
            .map(|binding| binding.value.clone())
    }
}
