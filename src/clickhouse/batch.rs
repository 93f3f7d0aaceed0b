//! `Batch`: rows that wait for an insert.

use std::cell::{Cell, RefCell};

use super::{
    CLICKHOUSE_EXCEPTION,
    connection::Endpoint,
    insert::{Failed, Target},
    types::DEEPEST,
    values::IMMUTABLE,
};
use crate::runtime::{Gate, Runtime};
use crate::zend::{
    Args, Array, Class, Native, NativeClass, Result, Shared, Slot, Thrown, Tracer, Value, exception, handler,
};

static BATCH: NativeClass<Batch> = NativeClass::named("Async\\ClickHouse\\Batch");
static COUNTABLE: Class = Class::named("Countable");
static MUTABLE_DATE: Class = Class::named("DateTime");

pub struct Batch {
    /// Destroying the client would close the pool.
    client: Slot<Value>,
    endpoint: Endpoint,
    target: Target,
    rows: RefCell<Vec<Value>>,
    flushing: Gate,
    /// How many flushes have dropped rows.
    losses: Cell<u64>,
}

impl Native for Batch {
    const DESTRUCTS: bool = true;

    fn class() -> &'static NativeClass<Self> {
        &BATCH
    }

    fn destruct(this: &Shared<Self>) {
        let count = this.rows.borrow().len();
        if count > 0 {
            exception::warn(&format!(
                "Async\\ClickHouse\\Batch was destroyed with {count} unflushed rows for {}. Call flush()",
                this.target.table
            ));
        }
    }

    fn free(this: Shared<Self>) {
        drop((this.rows.take(), this.client.take()));
    }

    fn trace(&self, tracer: &Tracer) {
        self.rows.try_borrow().iter().flat_map(|rows| rows.iter()).for_each(|row| tracer.add(row));
    }
}

pub fn declare() {
    BATCH.register(|class| {
        class
            .implements(&COUNTABLE)
            .method("append(array $row): void", handler!(|args: Args| BATCH.this(args)?.append(args.array(0)?)))
            .method("flush(): void", handler!(|args| BATCH.this(args)?.flush()))
            .method("count(): int", handler!(|args| Ok(BATCH.this(args)?.rows.borrow().len())))
    });
}

impl Batch {
    pub fn start(client: Value, endpoint: Endpoint, target: Target) -> Value {
        BATCH.wrap(Shared::new(Self {
            client: Some(client).into(),
            endpoint,
            target,
            rows: RefCell::default(),
            flushing: Gate::default(),
            losses: Cell::new(0),
        }))
    }

    fn append(&self, row: Value) -> Result<()> {
        let position = self.rows.borrow().len();
        self.target.check_shape(&row, position)?;
        let row = snapshot(row, 0)?;
        Ok(self.rows.borrow_mut().push(row))
    }

    /// Another task's flush may carry this one's rows, so it waits for that and shares its failure.
    fn flush(&self) -> Result<()> {
        let (runtime, losses) = (Runtime::get(), self.losses.get());
        let task = runtime.current();
        self.flushing.enter(runtime, &task, "a ClickHouse batch")?;
        let outcome = if self.losses.get() == losses {
            self.send()
        } else {
            Err(CLICKHOUSE_EXCEPTION.throw("Another task's flush() of this batch has failed, and rows may be missing"))
        };
        self.flushing.leave(runtime, &task);
        outcome
    }

    /// Rows that the server certainly lacks stay for another try, but for a malformed one.
    fn send(&self) -> Result<()> {
        let mut rows = self.rows.take();
        let count = rows.len();
        match self.target.insert(&self.endpoint, &rows) {
            Ok(()) => return Ok(()),
            Err(Failed::MayBeWritten) => rows.clear(),
            Err(Failed::Malformed(position)) => drop(rows.remove(position)),
            Err(Failed::Unwritten) => {}
        }
        self.losses.update(|losses| losses + u64::from(rows.len() < count));
        self.rows.borrow_mut().splice(..0, rows);
        Err(Thrown)
    }
}

/// A copy that the script cannot change any more, through a reference or a mutable date.
fn snapshot(value: Value, depth: usize) -> Result<Value> {
    if value.is_a(&MUTABLE_DATE) {
        return IMMUTABLE.call_static("createFromMutable", &[value]);
    }
    if !value.is_array() {
        return Ok(value);
    }
    if depth > DEEPEST {
        return Err(exception::VALUE_ERROR.throw(format!("A value may nest at most {DEEPEST} deep")));
    }
    let mut copy = Array::with_capacity(value.count());
    value
        .entries()
        .try_for_each(|(key, element)| snapshot(element, depth + 1).map(|element| copy.set(&key, element)))?;
    Ok(copy.into())
}
