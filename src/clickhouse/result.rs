//! `Result`: rows as they stream in.

use std::{
    cell::{Cell, RefCell},
    time::Duration,
};

use clickhouse::error::Error;

use super::{
    CLICKHOUSE_EXCEPTION, PROTOCOL_EXCEPTION,
    connection::{Endpoint, Exchange},
    decode::{Decoded, Problem, Reader},
    types::Type,
    values::Values,
};
use crate::runtime::{Gate, Runtime};
use crate::zend::{
    Array, Exception, Iterable, Native, NativeClass, Result, Shared, Slot, Tracer, Value, exception, handler,
};

pub static RESULT: NativeClass<Rows> = NativeClass::named("Async\\ClickHouse\\Result");

/// The server writes an error into the stream after this mark, then cuts the stream.
const ERROR_MARK: &[u8] = b"\r\n__exception__\r\n";
/// The mark is data after all if this much follows it.
const LONGEST_ERROR: usize = 32 * 1024;
/// A row larger than this is tried again only when twice as much has come, so that its cost stays linear.
const LARGE_ROW: usize = 1 << 20;
/// How long `fetchOne()` waits for the end of the stream, which saves the connection.
const PATIENCE_FOR_END: Duration = Duration::from_millis(50);

#[derive(Default)]
struct Buffer {
    bytes: Vec<u8>,
    read: usize,
    /// Bytes from here on may be the start of an error.
    trusted: usize,
}

impl Buffer {
    fn append(&mut self, chunk: &[u8]) {
        self.bytes.drain(..self.read);
        self.trusted -= std::mem::take(&mut self.read);
        self.bytes.extend_from_slice(chunk);
        let from = self.trusted.max(self.bytes.len().saturating_sub(LONGEST_ERROR));
        let may_be_mark = |start: &usize| self.bytes[*start..].iter().zip(ERROR_MARK).all(|(byte, mark)| byte == mark);
        self.trusted = (from..self.bytes.len()).find(may_be_mark).unwrap_or(self.bytes.len());
    }
}

pub struct Rows {
    exchange: Shared<Exchange>,
    /// Taken out while a row is being made, which allocates.
    buffer: Slot<Buffer>,
    columns: RefCell<Vec<(Value, Type)>>,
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
        this.failure.take();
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
            .iterable()
    });
    RESULT.make_iterable();
}

impl Rows {
    /// Returns when the columns are known, or the statement has completed.
    pub fn query(endpoint: &Endpoint, sql: String, settings: Vec<(String, String)>) -> Result<Value> {
        let id = settings.iter().find(|(name, _)| name == "query_id").map(|(_, id)| id.clone());
        let exchange = Exchange::start(endpoint, id, |client, sender| async move {
            let query = settings
                .into_iter()
                .fold(client.query_raw(&sql), |query, (name, value)| query.with_setting(name, value));
            let mut cursor = query.fetch_bytes("RowBinaryWithNamesAndTypes")?;
            while let Some(chunk) = cursor.next().await? {
                sender.send(Ok(Some(chunk))).await.map_err(|_| Error::TimedOut)?;
            }
            Ok(())
        })?;
        let buffer = Some(Buffer::default()).into();
        let rows = Shared::new(Self {
            exchange,
            buffer,
            columns: RefCell::default(),
            has_ended: Cell::new(false),
            is_closed: Cell::new(false),
            failure: Slot::default(),
            gate: Gate::default(),
        });
        let object = RESULT.wrap(rows.clone());
        let header = rows.decode(|reader| {
            Ok(reader
                .header()?
                .into_iter()
                .map(|(name, kind)| (Value::bytes(name), Value::bytes(kind)))
                .collect::<Vec<_>>())
        })?;
        let column = |(name, kind): (Value, Value)| match Type::parse(kind.as_bytes().unwrap_or_default()) {
            Some(parsed) => Ok((name, parsed)),
            None => Err(unsupported(&name, &kind)),
        };
        rows.columns.replace(header.into_iter().flatten().map(column).collect::<Result<_>>()?);
        Ok(object)
    }

    #[inline]
    fn in_turn<T>(&self, body: impl FnOnce() -> Result<T>) -> Result<T> {
        let runtime = Runtime::get();
        let task = runtime.current();
        self.gate.enter(runtime, &task, "a ClickHouse result")?;
        let outcome = self.failure.get().map_or_else(body, |failure| Err(failure.throw()));
        self.gate.leave(runtime, &task);
        outcome
    }

    #[inline]
    fn next_row(&self) -> Result<Option<Value>> {
        let (values, columns) = (Values::get(), self.columns.borrow());
        let row = self.decode(|reader| {
            let mut row = Array::with_capacity(columns.len());
            columns
                .iter()
                .try_for_each(|(name, kind)| reader.value(kind, values).map(|value| row.set(name, value)))
                .map(|()| row.into())
        })?;
        exception::check().map(|()| row)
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
            let mut reader = Reader(&buffer.bytes[buffer.read..buffer.trusted]);
            let (available, outcome) =
                (reader.0.len(), if reader.0.is_empty() { Err(Problem::Incomplete) } else { read(&mut reader) });
            buffer.read += if outcome.is_ok() { available - reader.0.len() } else { 0 };
            self.buffer.set(buffer);
            let problem = match outcome {
                Ok(item) => return Ok(Some(item)),
                Err(Problem::Incomplete) if !self.has_ended.get() => {
                    match self.fill(if available > LARGE_ROW { available } else { 1 }) {
                        Ok(()) => continue,
                        Err(thrown) => return Err(thrown),
                    }
                }
                Err(Problem::Incomplete) if available == 0 => return Ok(self.close()).map(|()| None),
                Err(Problem::Incomplete) => "it ends in the middle of a row",
                Err(Problem::Malformed(problem)) => problem,
            };
            self.close();
            return Err(self.remember(
                PROTOCOL_EXCEPTION
                    .exception(format!("Cannot read the result: {problem}. The SQL must have no FORMAT clause")),
            ));
        }
    }

    fn remember(&self, failure: Exception) -> crate::zend::Thrown {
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
            Some(Ok(Some(chunk))) => (length, ()) = (chunk.len(), buffer.append(&chunk)),
            Some(Ok(None)) => (buffer.trusted, _) = (buffer.bytes.len(), self.has_ended.replace(true)),
            Some(Err(error)) => {
                // The HTTP client misses an error that straddles two chunks, and reports only the cut.
                let text = String::from_utf8_lossy(&buffer.bytes[buffer.trusted..]);
                let written = text
                    .find("Code: ")
                    .and_then(|start| text[start..].lines().next())
                    .map(|line| Error::BadResponse(line.into()));
                let error = if matches!(error, Error::BadResponse(_)) { error } else { written.unwrap_or(error) };
                return Err(self.remember(self.exchange.fail(&error, !buffer.bytes.is_empty())));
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
            self.exchange.finish(None)
        } else {
            self.exchange.abandon()
        }
    }

    pub fn fetch_all(&self) -> Result<Array> {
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

pub fn unsupported(column: &Value, kind: &Value) -> crate::zend::Thrown {
    PROTOCOL_EXCEPTION.throw(format!(
        "Column \"{}\" has the type {}, which this client does not support. Convert it in SQL, with toString() for one",
        column.text(),
        kind.text()
    ))
}
