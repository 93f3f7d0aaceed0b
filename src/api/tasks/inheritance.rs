//! `Async\Internal\Inheritance`, with which the bridge's event loop takes a task's settings to the callbacks that it registers.

use crate::globals::settings_inheritance;
use crate::runtime::{Descent, Inheritance, Runtime};
use crate::zend::{Args, Native, NativeClass, Result, Shared, Value, handler};

static INHERITANCE: NativeClass<Parts> = NativeClass::named("Async\\Internal\\Inheritance");

struct Parts(Vec<Inheritance>);

impl Native for Parts {
    fn class() -> &'static NativeClass<Self> {
        &INHERITANCE
    }
}

pub fn declare() {
    INHERITANCE.register(|class| {
        class
            .method("static capture(): ?Async\\Internal\\Inheritance", handler!(capture))
            .method("apply(): void", handler!(apply))
    });
}

fn capture(_: Args) -> Result<Value> {
    let task = Runtime::task();
    let mut parts = task.inheritance(Descent::Apart);
    parts.extend(settings_inheritance(&task));
    Ok(if parts.is_empty() { Value::null() } else { INHERITANCE.wrap(Shared::new(Parts(parts))) })
}

fn apply(args: Args) -> Result<()> {
    let task = Runtime::task();
    INHERITANCE.this(args)?.0.iter().for_each(|pass_to| pass_to(&task));
    Ok(())
}
