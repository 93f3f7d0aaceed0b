//! The functions of `Async\Internal` with which the bridges keep a framework's objects apart for each task.

use ext_php_rs::builders::FunctionBuilder;
use foldhash::HashMap;

use crate::globals::{add_service_rules, is_written_for_tasks, isolate_services, with_each_static_state};
use crate::runtime::{Attachment, Descent, Inheritance, Kind, Runtime, Task};
use crate::zend::{
    Args, Array, Callable, Result, Search, Shared, Slot, Value, Versioned, exception, fiber, function, handler,
};

pub fn functions() -> [FunctionBuilder<'static>; 8] {
    [
        function("Async\\Internal\\addServiceRules(array $rules): void", handler!(add_service_rules)),
        function(
            "Async\\Internal\\isolateServices(array $services, bool $follows = true): void",
            handler!(isolate_services),
        ),
        function("Async\\Internal\\isWrittenForTasks(object $service): bool", handler!(is_written_for_tasks)),
        function("Async\\Internal\\changeForAll(?object $service, callable $change): void", handler!(change_for_all)),
        function("Async\\Internal\\beforeSpawn(callable $hook): void", handler!(before_spawn)),
        function("Async\\Internal\\onEnd(callable $hook, bool $ofChildren = false): void", handler!(on_end)),
        function(
            "Async\\Internal\\reachable(array $roots, array $classes, array $barriers, bool $withVariables): array",
            handler!(reachable),
        ),
        function("Async\\Internal\\awaitTasks(array $except = []): void", handler!(await_tasks)),
    ]
}

fn change_for_all(args: Args) -> Result<()> {
    let (service, change) = (args.value(0).clone(), args.callable(1)?);
    let call = || drop(exception::check().and_then(|()| change.call(&[])));
    fiber::without_switches(|| match Versioned::of(&service) {
        Some(versioned) => versioned.with_each_version(call),
        None if service.is_null() => with_each_static_state(call),
        None => call(),
    });
    exception::check()
}

fn before_spawn(args: Args) -> Result<()> {
    Runtime::get().before_each_spawn(args.callable(0)?);
    Ok(())
}

struct OnEnd(Slot<Callable>);

impl Attachment for OnEnd {
    fn follows_switches(&self) -> bool {
        false
    }

    fn ended(&self) {
        let task = Runtime::task();
        self.0.take().map(|hook| hook.call(&[task.has_returned.get().into(), task.returned().into()]));
    }

    fn is_spent(&self) -> bool {
        !self.0.is_some()
    }
}

/// Gives an `OnEnd` to each task that this one spawns.
struct OnEndOfChildren(Callable);

impl Attachment for OnEndOfChildren {
    fn follows_switches(&self) -> bool {
        false
    }

    fn inheritance(&self, descent: Descent) -> Option<Inheritance> {
        let hook = Some(self.0.clone()).filter(|_| descent == Descent::Inside)?;
        Some(Shared::new(move |child: &Shared<Task>| OnEnd::attach(child, hook.clone())).unsize(|inner| inner))
    }

    fn ended(&self) {}

    fn is_spent(&self) -> bool {
        false
    }
}

impl OnEnd {
    fn attach(task: &Task, hook: Callable) {
        task.attach(Shared::new(Self(Some(hook).into())).unsize(|inner| inner));
    }
}

fn on_end(args: Args) -> Result<()> {
    let (hook, task) = (args.callable(0)?, Runtime::task());
    if args.optional(1, Args::bool)? == Some(true) {
        task.attach(Shared::new(OnEndOfChildren(hook)).unsize(|inner| inner));
    } else if task.kind != Kind::Main {
        OnEnd::attach(&task, hook);
    }
    Ok(())
}

fn reachable(args: Args) -> Result<Array> {
    let (roots, classes, barriers, with_variables) = (args.array(0)?, args.array(1)?, args.array(2)?, args.bool(3)?);
    let (mut search, mut found, mut known) = (Search::default(), Array::new(), HashMap::default());
    let has_any = |object: &Value, set: &Value| {
        object
            .type_names()
            .iter()
            .any(|name| str::from_utf8(name).is_ok_and(|name| set.field(name).map(Value::drop_quietly).is_some()))
    };
    search.add(&roots);
    if with_variables {
        search.add_variables();
    }
    while let Some(object) = search.next_object() {
        let judge = || (has_any(&object, &classes), has_any(&object, &barriers));
        let (is_wanted, is_barrier) = *known.entry(object.class_ptr()).or_insert_with(judge);
        if is_wanted {
            found.push(Value::clone(&object));
        }
        if !is_barrier {
            search.add_members(&object);
        }
    }
    Ok(found)
}

fn await_tasks(args: Args) -> Result<()> {
    let except = args.optional(0, Args::array)?.unwrap_or_default();
    let except = except.entries().filter_map(|(_, task)| Some(super::class::of(&task)?.id)).collect();
    Runtime::get().await_tasks_of_script(&Shared::new(except))
}
