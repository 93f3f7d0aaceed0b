//! `Async\Internal\Turn` and `Async\Internal\TaskValue`, with which the bridge lets tasks share a client that is written in PHP.

use std::cell::Cell;

use crate::cooperate::Inherited;
use crate::runtime::{Attachment, Gate, Runtime};
use crate::turn::Precedence;
use crate::zend::{Args, Native, NativeClass, Result, Shared, Slot, Value, handler};

static TURN: NativeClass<Turn> = NativeClass::named("Async\\Internal\\Turn");
static TASK_VALUE: NativeClass<TaskValue> = NativeClass::named("Async\\Internal\\TaskValue");

#[derive(Default)]
struct Turn {
    gate: Gate,
    /// A task has ended with it.
    was_abandoned: Cell<bool>,
    /// The number of the present `Hold`. The same task's earlier ones are spent.
    hold: Cell<u64>,
}

/// Holds only strings, so it is in no cycle.
#[derive(Default)]
struct TaskValue(Slot<Shared<Inherited<Value>>>);

impl Native for Turn {
    fn class() -> &'static NativeClass<Self> {
        &TURN
    }
}

impl Native for TaskValue {
    fn class() -> &'static NativeClass<Self> {
        &TASK_VALUE
    }
}

pub fn declare() {
    TURN.register(|class| {
        class
            .method("__construct()", handler!(|args| TURN.construct(args, || Shared::new(Turn::default()))))
            .method("static hasTasks(): bool", handler!(|_| Ok(Runtime::is_in_use())))
            .method("take(): bool", handler!(take))
            .method("end(): void", handler!(end))
    });
    TASK_VALUE.register(|class| {
        class
            .method("__construct()", handler!(|args| TASK_VALUE.construct(args, || Shared::new(TaskValue::default()))))
            .method("get(): ?string", handler!(|args| Ok(TASK_VALUE.this(args)?.0.get().map(|value| value.get()))))
            .method("set(?string $value): void", handler!(set))
            .method("setForAll(?string $value): void", handler!(set_for_all))
    });
}

/// A hold on a turn, with the id of its task and its own number.
struct Hold(Shared<Turn>, u64, u64);

impl Attachment for Hold {
    fn follows_switches(&self) -> bool {
        false
    }

    fn is_engaged(&self) -> bool {
        !self.is_spent()
    }

    fn ended(&self) {
        if !self.is_spent() {
            self.0.was_abandoned.set(true);
            self.0.gate.end_turn();
        }
    }

    fn is_spent(&self) -> bool {
        !self.0.gate.is_kept_by(self.1) || self.0.hold.get() != self.2
    }
}

fn take(args: Args) -> Result<bool> {
    let (turn, task) = (TURN.this(args)?, Runtime::task());
    turn.gate.pass(&task, Precedence::InOrder, "a Redis connection", || {
        let was_abandoned = turn.was_abandoned.take() || turn.gate.is_orphaned();
        if turn.gate.keep(&task) {
            turn.hold.update(|number| number + 1);
            task.attach(Shared::new(Hold(turn.clone(), task.id, turn.hold.get())).unsize(|inner| inner));
        }
        Ok(was_abandoned)
    })
}

fn end(args: Args) -> Result<()> {
    let turn = TURN.this(args)?;
    turn.was_abandoned.set(false);
    turn.gate.end_turn();
    Ok(())
}

fn set(args: Args) -> Result<()> {
    if !Runtime::is_in_use() {
        return set_for_all(args);
    }
    let this = TASK_VALUE.this(args)?;
    let variable = this.0.get().unwrap_or_else(|| Shared::new(Inherited::default()));
    variable.set(args.nullable(0, Args::string)?.into());
    this.0.set(variable);
    Ok(())
}

fn set_for_all(args: Args) -> Result<()> {
    TASK_VALUE.this(args)?.0.set(Shared::new(Inherited::new(args.nullable(0, Args::string)?.into())));
    Ok(())
}
