//! `Result`: rows as they stream in.

use std::{
    cell::{Cell, RefCell},
    time::Duration,
};

use super::{
    buffer::Buffer,
    connection::{Endpoint, Exchange, Message, reporting, say_outcome_is_unknown, was_refused},
    exceptions::{CLICKHOUSE_EXCEPTION, PROTOCOL_EXCEPTION},
    http::{Content, Head, HttpFailure, Query, Request},
    reader::{Decoded, Problem, Reader},
    settings::Settings,
    types::Type,
    values::Values,
};
use crate::runtime::{Gate, Runtime};
use crate::turn::Precedence;
use crate::zend::{
    Array, Exception, Iterable, Native, NativeClass, Result, Shared, Slot, Thrown, Tracer, Value, engine, exception,
    handler,
};

static RESULT: NativeClass<Rows> = NativeClass::named("Async\\ClickHouse\\Result");

/// A row larger than this is tried again only when twice as much has come, so that its cost stays linear.
const LARGE_ROW: usize = 1 << 20;
/// How long `fetchOne()` waits for the end of the stream, which saves the connection.
const PATIENCE_FOR_END: Duration = Duration::from_millis(50);

pub struct Rows {
    exchange: Shared<Exchange>,
    /// Taken out while a row is being made, which allocates.
    buffer: Slot<Buffer>,
    columns: RefCell<Vec<(Value, Type)>>,
    head: RefCell<Head>,
    /// The server has run the whole query before it began to answer.
    was_buffered: bool,
    /// The rows come in lines, as `totals` describes.
    is_text: bool,
    totals: Slot<Value>,
    /// An insert that may have written, as far as is known.
    may_have_written: Cell<bool>,
    /// The column that is being read.
    column: Cell<usize>,
    is_complete: Cell<bool>,
    has_ended: Cell<bool>,
    is_closed: Cell<bool>,
    /// Thrown again by every later fetch, so that the result never looks complete.
    failure: Slot<Exception>,
    gate: Gate,
}

impl Native for Rows {
    fn class() -> &'static NativeClass<Self> {
        &RESULT
    }

    fn free(this: Shared<Self>) {
        this.close();
        drop((this.failure.take(), this.totals.take()));
    }

    /// The arguments in an exception's trace may lead back to the result.
    fn trace(&self, tracer: &Tracer) {
        self.failure.peek(|failure| tracer.add(failure.value()));
    }
}

impl Iterable for Rows {
    #[inline]
    fn next(&self) -> Result<Option<Value>> {
        self.in_turn(|| self.next_row())
    }
}

pub fn declare() {
    RESULT.register(|class| {
        class
            .method("fetch(): ?array", handler!(|args| RESULT.this(args)?.next()))
            .method("fetchAll(): array", handler!(|args| RESULT.this(args)?.fetch_all()))
            .method("fetchOne(): mixed", handler!(|args| RESULT.this(args)?.fetch_one()))
            .method("totals(): ?array", handler!(|args| RESULT.this(args)?.totals()))
            .method("summary(): array", handler!(|args| RESULT.this(args)?.summary()))
            .iterable()
    });
    RESULT.make_iterable();
}

impl Rows {
    /// Returns when the columns are known, or the statement has completed.
    pub fn query(endpoint: &Endpoint, text: Value, query: Query, settings: Settings, is_insert: bool) -> Result<Value> {
        let (was_buffered, has_own_zone) =
            (settings.get("wait_end_of_query") == Some("1"), settings.get("session_timezone").is_some());
        let (is_text, content) = (query.format.is_some(), Content::Query(query));
        let exchange = Exchange::start(endpoint, text, Request { settings: settings.0, content })?;
        let buffer = Some(Buffer::default()).into();
        let rows = Shared::new(Self {
            exchange,
            buffer,
            columns: RefCell::default(),
            head: RefCell::default(),
            was_buffered,
            is_text,
            totals: Slot::default(),
            may_have_written: Cell::new(is_insert),
            column: Cell::new(0),
            is_complete: Cell::new(false),
            has_ended: Cell::new(false),
            is_closed: Cell::new(false),
            failure: Slot::default(),
            gate: Gate::default(),
        });
        let object = RESULT.wrap(rows.clone());
        let pair = |name: &[u8], kind: &[u8]| (Value::bytes(name), Value::bytes(kind));
        let header = rows.decode(|reader| {
            Ok(if is_text {
                reader.text_header()?.iter().map(|(name, kind)| pair(name, kind)).collect::<Vec<_>>()
            } else {
                reader.header()?.into_iter().map(|(name, kind)| pair(name, kind)).collect()
            })
        });
        let header =
            header.inspect_err(|_| rows.may_have_written.get().then(say_outcome_is_unknown).unwrap_or_default())?;
        if !has_own_zone {
            endpoint.config.zone.replace(rows.head.borrow().zone.clone());
        }
        let column = |(name, kind): (Value, Value)| match Type::parse(kind.as_bytes().unwrap_or_default()) {
            Some(parsed) => Ok((name, parsed)),
            None => Err(unsupported(&name, &kind)),
        };
        rows.columns.replace(header.into_iter().flatten().map(column).collect::<Result<_>>()?);
        Ok(object)
    }

    /// The rows of `DESCRIBE`, for a request that has those settings.
    pub fn describe(endpoint: &Endpoint, subject: &str, settings: &Settings) -> Result<Value> {
        let (sql, mut settings) = (format!("DESCRIBE {subject}"), settings.clone());
        settings.0.remove("query_id");
        settings.set("print_pretty_type_names", 0);
        let result = Self::query(endpoint, sql.as_str().into(), Query { sql, ..Query::default() }, settings, false)?;
        RESULT.unwrap(&result).ok_or(Thrown)?.fetch_all().map(Value::from)
    }

    #[inline]
    fn in_turn<T>(&self, body: impl FnOnce() -> Result<T>) -> Result<T> {
        let runtime = Runtime::get();
        let task = runtime.current();
        self.gate.enter(&task, Precedence::InOrder, "a ClickHouse result")?;
        let outcome = self.failure.get().map_or_else(body, |failure| Err(failure.throw()));
        self.gate.leave(&task);
        reporting(outcome)
    }

    #[inline]
    fn next_row(&self) -> Result<Option<Value>> {
        let (values, columns) = (Values::get(), self.columns.borrow());
        let read = |reader: &mut Reader| {
            let mut row = Array::with_capacity(columns.len());
            for (index, (name, kind)) in columns.iter().enumerate() {
                row.set(name, reader.value(kind, &*values).inspect_err(|_| self.column.set(index))?);
            }
            Ok(row.into())
        };
        let row = if self.is_text { self.next_line(&read)? } else { self.decode(read)? };
        exception::check().map(|()| row)
    }

    /// At the end of the rows it reads the totals, and on to the end of the stream, where an error may stand.
    #[inline(never)]
    fn next_line(&self, read: &dyn Fn(&mut Reader) -> Decoded<Value>) -> Result<Option<Value>> {
        let next = || self.decode(|reader| reader.text_row(read));
        if let Some(row) = next()?.unwrap_or_default() {
            return Ok(Some(row));
        }
        next()?.flatten().into_iter().for_each(|totals| self.totals.set(totals));
        while next()?.is_some() {}
        Ok(None)
    }

    /// Reads one item, waiting for its bytes. `None` at the end of the stream.
    #[inline]
    fn decode<T>(&self, read: impl Fn(&mut Reader) -> Decoded<T>) -> Result<Option<T>> {
        loop {
            let Some(mut buffer) = self.buffer.take() else {
                return if self.is_closed.get() {
                    Ok(None)
                } else {
                    Err(CLICKHOUSE_EXCEPTION.throw("Cannot read the result: an earlier fetch has not returned"))
                };
            };
            let mut reader = Reader(buffer.trusted());
            let (available, outcome) =
                (reader.0.len(), if reader.0.is_empty() { Err(Problem::Incomplete) } else { read(&mut reader) });
            buffer.consume(if outcome.is_ok() { available - reader.0.len() } else { 0 });
            if outcome.is_err()
                && self.has_ended.get()
                && let Some(text) = buffer.error(false)
            {
                let is_value = buffer.trust_item(|bytes| {
                    let mut reader = Reader(bytes);
                    read(&mut reader).ok().map(|_| bytes.len() - reader.0.len())
                });
                if !is_value {
                    return Err(self.remember(self.exchange.fail(&HttpFailure::Refused(text), true)));
                }
                self.buffer.set(buffer);
                continue;
            }
            self.buffer.set(buffer);
            let problem = match outcome {
                Ok(item) => return Ok(Some(item)),
                Err(Problem::Incomplete) if !self.has_ended.get() => {
                    match self.fill(if available > LARGE_ROW { available } else { 1 }) {
                        Ok(()) => continue,
                        Err(thrown) => return Err(thrown),
                    }
                }
                Err(Problem::Incomplete)
                    if available == 0 && !self.buffer.peek(Buffer::holds_back).unwrap_or_default() =>
                {
                    self.close();
                    self.is_complete.set(true);
                    return Ok(None);
                }
                Err(Problem::Incomplete) => "it ends in the middle of a row",
                Err(Problem::Malformed(problem)) => problem,
                Err(Problem::NoArray(what)) => {
                    self.close();
                    let column = self.columns.borrow()[self.column.get()].0.text();
                    return Err(self.remember(PROTOCOL_EXCEPTION.exception(format!(
                        "A map in column \"{column}\" has {what}, which a PHP array cannot. Select its mapKeys() and mapValues()"
                    ))));
                }
            };
            self.close();
            return Err(self.remember(
                PROTOCOL_EXCEPTION
                    .exception(format!("Cannot read the result: {problem}. The SQL must have no FORMAT clause")),
            ));
        }
    }

    fn remember(&self, failure: Exception) -> Thrown {
        self.failure.set(failure.clone());
        failure.throw()
    }

    /// Waits for at least that many more bytes, or for the end.
    #[inline(never)]
    fn fill(&self, mut wanted: usize) -> Result<()> {
        while wanted > 0 && !self.has_ended.get() {
            wanted = wanted.saturating_sub(self.receive(None)?);
        }
        Ok(())
    }

    /// Returns how many bytes have come.
    fn receive(&self, patience: Option<Duration>) -> Result<usize> {
        let message = Exchange::receive(&self.exchange, patience).inspect_err(|_| {
            self.failure
                .set(CLICKHOUSE_EXCEPTION.exception("The result is incomplete, because a wait for it was interrupted"));
        })?;
        let (mut buffer, mut length) = (self.buffer.take().unwrap_or_default(), 0);
        match message {
            None => {}
            Some(Message::Head(head)) => {
                head.tag.iter().for_each(|tag| buffer.expect_tag(tag));
                self.head.replace(head);
            }
            Some(Message::Bytes(chunk)) => (length, ()) = (chunk.len(), buffer.append(&chunk)),
            Some(Message::End) => ((), _) = (buffer.end(), self.has_ended.replace(true)),
            Some(Message::Failure(failure)) => {
                let failure = buffer.error(true).map_or(failure, HttpFailure::Refused);
                self.may_have_written.update(|may| may && !was_refused(&failure));
                return Err(self.remember(self.exchange.fail(&failure, !buffer.is_unused())));
            }
        }
        self.buffer.set(buffer);
        Ok(length)
    }

    /// Gives the connection back, or destroys it if rows are still to come.
    fn close(&self) {
        self.buffer.take();
        self.is_closed.set(true);
        if self.has_ended.get() || self.exchange.has_just_ended() {
            self.exchange.finish(None, None)
        } else {
            self.exchange.abandon()
        }
    }

    /// The server counts only until it begins to answer.
    fn summary(&self) -> Result<Array> {
        let text = self.head.borrow().summary.as_deref().map(Value::from);
        let counts = text.and_then(|text| engine::call_function("json_decode", &[text, true.into()])).transpose()?;
        let count = |name| counts.as_ref()?.field(name)?.text().parse::<i64>().ok();
        let summary = ["read_rows", "read_bytes", "written_rows", "written_bytes"]
            .into_iter()
            .fold(Array::new(), |all, name| all.with(name, count(name)));
        Ok(summary.with("complete", self.was_buffered || self.columns.borrow().is_empty()))
    }

    fn totals(&self) -> Result<Option<Value>> {
        // A loop that has taken the last row need not have asked for another.
        self.in_turn(|| {
            if self.is_text && !self.is_complete.get() && !self.has_only_totals_left()? {
                return Err(CLICKHOUSE_EXCEPTION.throw("The totals come after the rows. Read all of those first"));
            }
            Ok(self.totals.get())
        })
    }

    /// If so, it reads them.
    fn has_only_totals_left(&self) -> Result<bool> {
        let is_at_gap = self.decode(|reader| Ok(matches!(reader.0[0], b'\n' | b'\r')))?;
        Ok(self.is_complete.get() || is_at_gap == Some(true) && self.next_row()?.is_none())
    }

    fn fetch_all(&self) -> Result<Array> {
        self.in_turn(|| std::iter::from_fn(|| self.next_row().transpose()).collect())
    }

    /// The first value of the next row. The other rows are dropped.
    fn fetch_one(&self) -> Result<Value> {
        self.in_turn(|| {
            let row = self.next_row()?;
            if !self.has_ended.get() && self.buffer.is_some() {
                self.receive(Some(PATIENCE_FOR_END))?;
            }
            self.close();
            Ok(row.and_then(|row| row.entries().next()).map(|(_, value)| value).into())
        })
    }
}

pub fn unsupported(column: &Value, kind: &Value) -> Thrown {
    PROTOCOL_EXCEPTION.throw(format!(
        "Column \"{}\" has the type {}, which this client does not support. Convert it in SQL, with toString() for one",
        column.text(),
        kind.text()
    ))
}
