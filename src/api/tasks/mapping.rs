//! Running a function for each of many items, a limited number at a time.

use std::cell::RefCell;

use foldhash::HashMap;

use super::{
    awaiting::add_under,
    class::{object_of, outcome, settled},
};
use crate::api::{count, iterable, scope_body};
use crate::runtime::{Job, Kind, Runtime, Task};
use crate::zend::{Args, Array, Result, Shared, Value};

#[derive(Clone, Copy, PartialEq)]
enum Keep {
    Nothing,
    Values,
    Outcomes,
}

pub fn each(args: Args) -> Result<()> {
    run(args, Keep::Nothing).map(drop)
}

pub fn values(args: Args) -> Result<Array> {
    run(args, Keep::Values)
}

pub fn outcomes(args: Args) -> Result<Array> {
    run(args, Keep::Outcomes)
}

fn run(args: Args, keep: Keep) -> Result<Array> {
    let (items, body, limit) = (iterable(args, 0)?, scope_body(args, 1)?, count::<1>(args, 2)?);
    let (runtime, arity) = (Runtime::get(), if body.is_unary_builtin() { 1 } else { 2 });
    let mut results = Array::new();
    // For each task, its object, which keeps its outcome, and its item's key.
    let running = Shared::new(RefCell::new(HashMap::<u64, (Value, Value)>::default()));
    let collect = |task: Shared<Task>, results: &mut Array| {
        let entry = running.borrow_mut().remove(&task.id);
        let result = if keep == Keep::Outcomes { settled(&task) } else { outcome(&task) }?;
        if let Some((_, key)) = entry.as_ref().filter(|_| keep != Keep::Nothing) {
            results.set(key, result);
        }
        Ok(())
    };
    runtime.scope(|| {
        runtime.race(keep != Keep::Outcomes, |race| {
            let fed = items.for_each(|key, value| {
                if keep != Keep::Nothing {
                    add_under(args, &mut results, &key, Value::null())?;
                }
                runtime.prepare_spawn()?;
                let arguments: Array = [value, key.clone()].into_iter().take(arity).collect();
                let task = runtime.spawn(Kind::User, Job::Script(body.clone(), arguments.into()));
                race.enter(&task);
                let entry = (object_of(task.clone()), key);
                running.borrow_mut().insert(task.id, entry);
                // The next item is taken when this returns.
                if race.left() >= limit {
                    collect(race.next()?, &mut results)?;
                }
                std::iter::from_fn(|| race.arrival()).try_for_each(|task| collect(task, &mut results))
            });
            fed.and_then(|()| (0..race.left()).try_for_each(|_| collect(race.next()?, &mut results)))
        })
    })?;
    Ok(results)
}
