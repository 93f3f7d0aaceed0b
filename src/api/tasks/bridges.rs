//! The functions of `Async\Internal` with which the bridges keep a framework's objects apart for each task.

use ext_php_rs::builders::FunctionBuilder;
use foldhash::HashMap;

use crate::globals::{add_service_rules, is_written_for_tasks, isolate_services, with_each_static_state};
use crate::runtime::{Attachment, Kind, Runtime};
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
        function("Async\\Internal\\onEnd(callable $hook): void", handler!(on_end)),
        function("Async\\Internal\\reachable(array $classes, array $barriers): array", handler!(reachable)),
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
        self.0.take().map(|hook| hook.call(&[Runtime::task().has_returned.get().into()]));
    }

    fn is_spent(&self) -> bool {
        !self.0.is_some()
    }
}

fn on_end(args: Args) -> Result<()> {
    let (hook, task) = (Shared::new(OnEnd(Some(args.callable(0)?).into())), Runtime::task());
    if task.kind != Kind::Main {
        task.attach(hook.unsize(|inner| inner));
    }
    Ok(())
}

fn reachable(args: Args) -> Result<Array> {
    let (classes, barriers) = (args.array(0)?, args.array(1)?);
    let (mut search, mut found, mut known) = (Search::default(), Array::new(), HashMap::default());
    let has_any = |object: &Value, set: &Value| {
        object
            .type_names()
            .iter()
            .any(|name| str::from_utf8(name).is_ok_and(|name| set.field(name).map(Value::drop_quietly).is_some()))
    };
    search.add_variables();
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
