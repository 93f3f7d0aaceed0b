//! `Batch`: rows that wait for an insert. Each is stored, or else the task that appended it is told.

use std::{
    cell::{Cell, OnceCell, RefCell},
    collections::BTreeMap,
};

use super::{
    connection::{Endpoint, reporting},
    exceptions::CLICKHOUSE_EXCEPTION,
    infer::{json_copy, plain_members},
    insert::{Failed, InsertTarget},
    settings::Settings,
    types::DEEPEST,
};
use crate::api::COUNTABLE;
use crate::runtime::{Gate, Runtime, Task};
use crate::turn::Precedence;
use crate::zend::{
    Args, Array, Class, Exception, Native, NativeClass, Result, Shared, Slot, Thrown, Tracer, Value, exception, handler,
};

static BATCH: NativeClass<Batch> = NativeClass::named("Async\\ClickHouse\\Batch");
static MUTABLE_DATE: Class = Class::named("DateTime");

pub struct Batch {
    /// Destroying the client would close the pool.
    client: Slot<Value>,
    endpoint: Endpoint,
    target: InsertTarget,
    settings: Settings,
    max_rows: Option<usize>,
    /// Each with the task that appended it.
    rows: RefCell<Vec<(Value, Shared<Task>)>>,
    /// The one that has appended them.
    process: Cell<u32>,
    /// How many inserts may have reached the table.
    inserts: Cell<u64>,
    flushing: Gate,
    /// At the end of a script, another object's destructor may append after ours has run.
    is_destructed: Cell<bool>,
    /// By the id of the task whose rows another's flush has dropped, and who has not been told yet.
    losses: RefCell<BTreeMap<u64, Loss>>,
}

struct Loss {
    owner: Shared<Task>,
    rows: usize,
    cause: String,
}

impl Native for Batch {
    const DESTRUCTS: bool = true;

    fn class() -> &'static NativeClass<Self> {
        &BATCH
    }

    fn destruct(this: &Shared<Self>, unwinding: Option<Exception>) {
        this.is_destructed.set(true);
        let is_exiting = unwinding.as_ref().is_some_and(Exception::is_exit);
        let outcome = match this.count() {
            0 => Ok(false),
            _ if this.max_rows.is_some() => Ok(true),
            count => Err(format!(
                "Async\\ClickHouse\\Batch was destroyed with {count} unflushed rows for {}. Call flush()",
                this.target.table
            )),
        };
        match outcome {
            Ok(has_rows) if !has_rows || this.flush_last_rows().is_ok() => drop(this.tell_of_losses(|_| true)),
            Ok(_) => {}
            // Nothing can be thrown past exit().
            Err(complaint) if is_exiting => exception::warn(&complaint),
            Err(complaint) if unwinding.is_none() => drop(CLICKHOUSE_EXCEPTION.throw(complaint)),
            Err(_) => {}
        }
        if let Some(failure) = is_exiting.then(Exception::take).flatten().filter(|failure| !failure.is_exit()) {
            exception::warn(&failure.summary());
        }
    }

    fn free(this: Shared<Self>) {
        drop((this.rows.take(), this.losses.take(), this.client.take()));
    }

    fn trace(&self, tracer: &Tracer) {
        self.rows.try_borrow().iter().flat_map(|rows| rows.iter()).for_each(|(row, _)| tracer.add(row));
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
            .method("count(): int", handler!(|args| Ok(BATCH.this(args)?.count())))
    });
}

impl Batch {
    pub fn start(
        client: Value,
        endpoint: Endpoint,
        target: InsertTarget,
        settings: Settings,
        max_rows: Option<usize>,
    ) -> Value {
        BATCH.wrap(Shared::new(Self {
            client: Some(client).into(),
            endpoint,
            target,
            settings,
            max_rows,
            rows: RefCell::default(),
            process: Cell::new(std::process::id()),
            inserts: Cell::new(0),
            flushing: Gate::default(),
            is_destructed: Cell::new(false),
            losses: RefCell::default(),
        }))
    }

    /// A forked process starts without rows, because its parent stores those.
    fn count(&self) -> usize {
        let process = std::process::id();
        if self.process.replace(process) != process {
            drop((self.rows.take(), self.losses.take()));
        }
        self.rows.borrow().len()
    }

    fn append(&self, row: Value) -> Result<()> {
        let (task, position) = (Runtime::task(), self.count());
        if self.losses.borrow().contains_key(&task.id) {
            return self.tell_of_losses(|owner| owner.id == task.id);
        }
        let row = self.target.arrange(&OnceCell::new(), row, position)?;
        let row = snapshot(&row, 0)?.unwrap_or(row);
        self.rows.borrow_mut().push((row, task));
        if self.is_destructed.get() || self.max_rows.is_some_and(|most| position + 1 >= most) {
            self.flush()
        } else {
            Ok(())
        }
    }

    /// Another task's flush may carry this one's rows, so it waits for that. It also stands in for the tasks that have ended.
    fn flush(&self) -> Result<()> {
        let (task, _) = (Runtime::task(), self.count());
        reporting(self.flushing.pass(&task, Precedence::InOrder, "a ClickHouse batch", || {
            self.tell_of_losses(|owner| owner.id == task.id || owner.is_done()).and_then(|()| self.send(&task))
        }))
    }

    /// A cancelled task drops its batches too. Where a destructor cannot wait for a connection, a task of its own does.
    fn flush_last_rows(&self) -> Result<()> {
        let (runtime, task) = (Runtime::get(), Runtime::task());
        if runtime.can_switch() || !runtime.has_other_tasks() {
            return reporting(runtime.shield(|| self.send(&task)));
        }
        let client = self.client.get().unwrap_or_default();
        let heir = Self::start(client, self.endpoint.clone(), self.target.clone(), self.settings.clone(), None);
        let heir = BATCH.unwrap(&heir).map(|batch| (heir, batch)).ok_or(Thrown)?;
        heir.1.rows.swap(&self.rows);
        heir.1.inserts.set(self.inserts.get());
        runtime.clean_up_later(move || {
            let (_object, batch) = &heir;
            let outcome = reporting(batch.send(&Runtime::task()));
            drop((batch.rows.take(), batch.losses.take()));
            outcome
        });
        Ok(())
    }

    /// Throws if those tasks have lost rows, once.
    fn tell_of_losses(&self, is_concerned: impl Fn(&Task) -> bool) -> Result<()> {
        let (told, rest): (Vec<_>, Vec<_>) =
            self.losses.take().into_iter().partition(|(_, loss)| is_concerned(&loss.owner));
        self.losses.borrow_mut().extend(rest);
        let Some((_, first)) = told.first() else { return Ok(()) };
        Err(CLICKHOUSE_EXCEPTION.throw(format!(
            "Another task's flush() of this batch has failed, and has dropped {} rows for {}: {}",
            told.iter().map(|(_, loss)| loss.rows).sum::<usize>(),
            self.target.table,
            first.cause
        )))
    }

    /// Rows that the server certainly lacks stay for another try, but for a malformed one.
    fn send(&self, task: &Task) -> Result<()> {
        let mut rows = self.rows.take();
        let (count, mut settings) = (rows.len(), self.settings.clone());
        // With the first one's token, the server would drop each later insert as a repeat.
        if let Some(token) =
            self.settings.get(Settings::TOKEN).filter(|token| self.inserts.get() > 0 && !token.is_empty())
        {
            settings.set(Settings::TOKEN, format!("{token}#{}", self.inserts.get() + 1));
        }
        let values: Array = rows.iter().map(|(row, _)| row.clone()).collect();
        let outcome = self.target.insert(&self.endpoint, &values.into(), settings);
        self.inserts
            .update(|inserts| inserts + u64::from(count > 0 && matches!(outcome, Ok(()) | Err(Failed::MayBeWritten))));
        let dropped = match outcome {
            Ok(()) => return Ok(()),
            Err(Failed::MayBeWritten) => std::mem::take(&mut rows),
            Err(Failed::Malformed(position)) => vec![rows.remove(position)],
            Err(Failed::Unwritten) => Vec::new(),
        };
        self.rows.borrow_mut().splice(..0, rows);
        let failure = Exception::pending().filter(|failure| !failure.is_exit());
        let cause = exception::set_aside(|| {
            failure.as_ref().map_or_else(|| "the script is exiting".into(), Exception::summary)
        });
        // This task's exception stands in for the tasks that have ended, unless nobody may hear it because this one is cancelled.
        let is_heard = failure.is_some() && !task.must_stop();
        for (_, owner) in dropped.iter().filter(|(_, owner)| !(owner.id == task.id || is_heard && owner.is_done())) {
            let loss = || Loss { owner: owner.clone(), rows: 0, cause: cause.clone() };
            self.losses.borrow_mut().entry(owner.id).or_insert_with(loss).rows += 1;
        }
        Err(Thrown)
    }
}

/// A copy that the script cannot change any more, through a reference or an object. `None` if the value is such already.
#[inline]
fn snapshot(value: &Value, depth: usize) -> Result<Option<Value>> {
    if value.is_array() || value.is_object() { snapshot_container(value, depth) } else { Ok(None) }
}

fn snapshot_container(value: &Value, depth: usize) -> Result<Option<Value>> {
    if depth > DEEPEST {
        return Err(exception::VALUE_ERROR.throw(format!("A value may nest at most {DEEPEST} deep")));
    }
    if value.is_object() {
        return match (value.date(), plain_members(value)) {
            (Some(_), _) => value.is_a(&MUTABLE_DATE).then(|| value.clone_object()).transpose(),
            (_, Some(members)) => Ok(Some(snapshot(&members, depth)?.unwrap_or(members).into_object())),
            // Only JSON takes other objects, and a whole column takes none that stands for a single value.
            _ => {
                let copy = json_copy(value).filter(|copy| depth > 1 || copy.is_object() || copy.is_array());
                exception::check().map(|()| copy)
            }
        };
    }
    let unshared = || {
        let mut copy = Array::with_capacity(value.count());
        value.entries().for_each(|(key, element)| copy.set(&key, element));
        copy
    };
    let mut copy = value.holds_references().then(unshared);
    for (key, element) in value.entries() {
        if let Some(element) = snapshot(&element, depth + 1)? {
            copy.get_or_insert_with(unshared).set(&key, element);
        }
    }
    Ok(copy.map(Value::from))
}
