//! `Batch`: rows that wait for an insert.

use std::cell::{Cell, RefCell};

use super::{
    connection::{Endpoint, reporting},
    exceptions::CLICKHOUSE_EXCEPTION,
    insert::{Failed, InsertTarget},
    settings::Settings,
    types::DEEPEST,
    values::IMMUTABLE,
};
use crate::api::COUNTABLE;
use crate::runtime::{Gate, Runtime};
use crate::turn::Precedence;
use crate::zend::{
    Args, Array, Class, Native, NativeClass, Result, Shared, Slot, Thrown, Tracer, Value, exception, handler,
};

static BATCH: NativeClass<Batch> = NativeClass::named("Async\\ClickHouse\\Batch");
static MUTABLE_DATE: Class = Class::named("DateTime");

pub struct Batch {
    /// Destroying the client would close the pool.
    client: Slot<Value>,
    endpoint: Endpoint,
    target: InsertTarget,
    settings: Settings,
    max_rows: usize,
    rows: RefCell<Vec<Value>>,
    /// How many inserts may have reached the table.
    inserts: Cell<u64>,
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

    fn show(&self) -> Array {
        let (columns, count) = (self.target.columns.iter().cloned().collect::<Array>(), self.rows.borrow().len());
        Array::new().with("table", &*self.target.table).with("columns", columns).with("count", count)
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
    pub fn start(
        client: Value,
        endpoint: Endpoint,
        target: InsertTarget,
        settings: Settings,
        max_rows: usize,
    ) -> Value {
        BATCH.wrap(Shared::new(Self {
            client: Some(client).into(),
            endpoint,
            target,
            settings,
            max_rows,
            rows: RefCell::default(),
            inserts: Cell::new(0),
            flushing: Gate::default(),
            losses: Cell::new(0),
        }))
    }

    fn append(&self, row: Value) -> Result<()> {
        let position = self.rows.borrow().len();
        let row = snapshot(self.target.as_list(&row, position)?, 0)?;
        self.rows.borrow_mut().push(row);
        if position + 1 >= self.max_rows { self.flush() } else { Ok(()) }
    }

    /// Another task's flush may carry this one's rows, so it waits for that and shares its failure.
    fn flush(&self) -> Result<()> {
        let (runtime, losses) = (Runtime::get(), self.losses.get());
        let task = runtime.current();
        self.flushing.enter(&task, Precedence::InOrder, "a ClickHouse batch")?;
        let outcome = if self.losses.get() == losses {
            self.send()
        } else {
            Err(CLICKHOUSE_EXCEPTION.throw("Another task's flush() of this batch has failed, and rows may be missing"))
        };
        self.flushing.leave(&task);
        reporting(outcome)
    }

    /// Rows that the server certainly lacks stay for another try, but for a malformed one.
    fn send(&self) -> Result<()> {
        let mut rows = self.rows.take();
        let (count, mut settings) = (rows.len(), self.settings.clone());
        // With the first one's token, the server would drop each later insert as a repeat.
        if let Some(token) =
            self.settings.get(Settings::TOKEN).filter(|token| self.inserts.get() > 0 && !token.is_empty())
        {
            settings.set(Settings::TOKEN, format!("{token}#{}", self.inserts.get() + 1));
        }
        let outcome = self.target.insert(&self.endpoint, &rows.iter().cloned().collect::<Array>().into(), settings);
        self.inserts
            .update(|inserts| inserts + u64::from(count > 0 && matches!(outcome, Ok(()) | Err(Failed::MayBeWritten))));
        match outcome {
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
