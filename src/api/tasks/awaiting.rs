//! The functions that wait for tasks which the script has spawned.

use super::class::{self, TASK, outcome, settled};
use crate::api::iterable;
use crate::runtime::{Runtime, Task};
use crate::zend::{Args, Array, Class, Exception, Field, Result, Shared, Value, exception, handler, sys};

static AGGREGATE: Class = Class::named("Async\\AggregateError");

pub fn declare() {
    AGGREGATE.declare_subclass(&exception::RUNTIME);
    AGGREGATE.declare_property("errors", Field::Mixed, sys::ZEND_ACC_PRIVATE);
    AGGREGATE.add_method(
        "errors(): array",
        handler!(|args: Args| Ok(Array::copy_of(&args.this().property(&AGGREGATE, "errors")))),
    );
}

#[inline]
pub fn one(args: Args) -> Result<Value> {
    outcome(&class::of(args.value(0)).ok_or_else(|| args.type_error(0, TASK.name))?)
}

fn all_of(args: Args) -> Result<Shared<Vec<Shared<Task>>>> {
    let check = |(position, (_, value)): (usize, (Value, Value))| {
        let problem = || format!("must be of type {}, {} given", TASK.name, value.type_name());
        class::of(&value).ok_or_else(|| args.error(&exception::TYPE_ERROR, position, &problem()))
    };
    args.rest(0).entries().enumerate().map(check).collect::<Result<_>>().map(Shared::new)
}

pub fn values(args: Args) -> Result<Array> {
    let tasks = all_of(args)?;
    Runtime::get().join_all_or_cancel(&tasks)?;
    tasks.iter().map(outcome).collect()
}

pub fn outcomes(args: Args) -> Result<Array> {
    let tasks = all_of(args)?;
    Runtime::get().join_all(tasks.to_vec())?;
    tasks.iter().map(settled).collect()
}

/// Once one has succeeded, the failures of the others do not count, whenever they come.
pub fn first_value(args: Args) -> Result<Value> {
    let tasks = all_of(args)?;
    if tasks.is_empty() {
        return Err(exception::VALUE_ERROR.throw("Async\\awaitAny() needs at least one task"));
    }
    let winner = Runtime::get().race(false, |race| {
        tasks.iter().for_each(|task| race.enter(task));
        (0..tasks.len())
            .map(|_| race.next())
            .find(|task| !task.as_ref().is_ok_and(|task| task.has_thrown()))
            .transpose()
    })?;
    if let Some(winner) = winner {
        tasks.iter().for_each(|task| task.forget_displaced());
        return outcome(&winner);
    }
    let errors: Vec<Exception> = tasks.iter().filter_map(|task| task.observe().err()).collect();
    let first = errors.first().map(Exception::summary).unwrap_or_default();
    let aggregate = AGGREGATE.exception(format!("All {} tasks have failed, the first with {first}", errors.len()));
    aggregate.value().set_property(
        &AGGREGATE,
        "errors",
        errors.iter().map(|error| error.value().clone()).collect::<Array>(),
    );
    errors.into_iter().take(1).for_each(|first| aggregate.chain(first));
    Err(aggregate.throw())
}

/// Puts a value under a key of the first argument, which must be new: one outcome would hide the other.
pub fn add_under(args: Args, array: &mut Array, key: &Value, value: Value) -> Result<()> {
    if !key.is_long() && !key.is_string() {
        let problem = format!("must have only int and string keys, {} given", key.type_name());
        return Err(args.error(&exception::TYPE_ERROR, 0, &problem));
    }
    let count = array.len();
    array.set(key, value);
    if array.len() > count { Ok(()) } else { Err(args.value_error(0, "must not yield the same key twice")) }
}

pub fn values_and_errors(args: Args) -> Result<Array> {
    let mut objects = Array::new();
    iterable(args, 0)?.for_each(|key, value| {
        if !value.is_a(&TASK) {
            let problem = format!("must contain only Async\\Task objects, {} given", value.type_name());
            return Err(args.error(&exception::TYPE_ERROR, 0, &problem));
        }
        add_under(args, &mut objects, &key, value)
    })?;
    let objects = Value::from(objects);
    let tasks = || objects.entries().filter_map(|(key, object)| Some((key, class::of(&object)?)));
    Runtime::get().join_all(tasks().map(|(_, task)| task).collect())?;
    let (mut results, mut errors) = (Array::new(), Array::new());
    for (key, task) in tasks() {
        match task.observe() {
            Ok(value) => results.set(&key, value),
            Err(error) => errors.set(&key, error.value().clone()),
        }
    }
    Ok([results, errors].into_iter().collect())
}
