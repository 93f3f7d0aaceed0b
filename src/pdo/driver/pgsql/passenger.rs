//! Executing a statement of pdo_pgsql in a flight, and leaving it as the stock driver's own execution would.

use std::ffi::{CStr, CString, c_int, c_uint};

use super::{
    commands::closing_command,
    flight::{Flight, Reply, Step},
    layout::{RawStatement, libpq, pipelines},
    pipe::Pipe,
    statement::PgsqlStatement,
};
use crate::libraries::libpq::{COMMAND_OK, FATAL_ERROR, IN_TRANSACTION};
use crate::pdo::{
    driver::contract::{DriverStatement, Handle, Probe},
    ffi::{Code, Stmt},
    rules::Tolerance,
};
use crate::sql::cast_parameters;
use crate::zend::{
    Value,
    symbol::{copy, text},
    sys,
};

const FIND_CITEXT: &CStr = c"SELECT FROM pg_catalog.pg_type WHERE typname = 'citext'";
/// The protocol counts them in two bytes.
const MOST_PARAMETERS: usize = 65_535;

/// A statement that is being executed.
pub struct Passenger<'a> {
    pipe: Pipe<'a>,
    stmt: Stmt<'a>,
    raw: *mut RawStatement,
}

pub enum Landing {
    /// Whether it has succeeded, and which values a plan that it has made will suit later.
    Done(bool, Option<Box<[Tolerance]>>),
    /// It has not run, and is to be sent again without being described.
    Again,
}

impl<'a> Passenger<'a> {
    /// `None` for a statement that only the stock driver can execute.
    ///
    /// # Safety
    /// The pipe's driver must have made the statement. While the passenger exists, nothing else may change or free that.
    pub unsafe fn new(pipe: Pipe<'a>, stmt: Stmt<'a>) -> Option<Self> {
        // SAFETY: by the contract.
        let this = Self { pipe, stmt, raw: unsafe { (*stmt.raw()).driver_data.cast() } };
        #[cfg(php85)]
        if this.fields(|raw| raw.is_unbuffered) {
            return None;
        }
        let is_plain = !stmt.is_emulated() && this.fields(|raw| raw.cursor_name.is_null() && !raw.query.is_null());
        (is_plain && stmt.count_bindings() <= stmt.count_placeholders().min(MOST_PARAMETERS)).then_some(this)
    }

    /// `access` must only read and write fields.
    #[inline(always)]
    fn fields<T>(&self, access: impl FnOnce(&mut RawStatement) -> T) -> T {
        // SAFETY: the struct is alive, and the closures in this file call nothing that could reach it.
        access(unsafe { &mut *self.raw })
    }

    pub fn pipe(&self) -> Pipe<'a> {
        self.pipe
    }

    fn view(&self) -> &PgsqlStatement {
        // SAFETY: the view is transparent.
        unsafe { &*self.raw.cast() }
    }

    /// One of the lists that have an entry for each placeholder, as far as values are bound.
    fn list<T: Copy>(&self, field: fn(&mut RawStatement) -> *mut T) -> impl Iterator<Item = T> {
        let list = self.fields(field);
        // SAFETY: the list is null or long enough, as `new` has checked, and starts out as zeroes.
        (0..if list.is_null() { 0 } else { self.stmt.count_bindings() }).map(move |index| unsafe { *list.add(index) })
    }

    /// The size of its SQL and its values.
    pub fn weight(&self) -> usize {
        let lengths = self.list(|raw| raw.parameter_lengths).map(|length| length.cast_unsigned() as usize);
        self.stmt.sql().len() + lengths.sum::<usize>()
    }

    /// Whether the stock driver would take a round trip to make its plan.
    pub fn needs_parsing(&self) -> bool {
        self.fields(|raw| !raw.name.is_null() && !raw.is_prepared)
    }

    /// Sends it on a connection that nobody shares, and waits.
    pub fn fly_alone(&self, closing: &[Handle], describes: bool) -> Flight {
        self.pipe.enter(false);
        let mut flight = self.send(closing, describes);
        self.pipe.finish(&mut flight);
        self.pipe.leave();
        flight
    }

    /// The connection must be in pipeline mode. Plans can be closed only outside a transaction.
    pub fn send(&self, closing: &[Handle], describes: bool) -> Flight {
        // SAFETY: the result is null or the statement's own.
        drop(unsafe { Reply::own(self.fields(|raw| std::mem::take(&mut raw.result))) });
        self.fields(|raw| raw.current_row = 0);
        let mut flight = Flight::default();
        if self.send_steps(&mut flight, closing, describes).is_none() {
            self.pipe.break_off();
            flight.steps.push_back(Step::Sync);
        }
        flight
    }

    fn send_steps(&self, flight: &mut Flight, closing: &[Handle], describes: bool) -> Option<()> {
        let (pipe, library, server) = (self.pipe, pipelines(), self.pipe.0.server());
        let (in_transaction, needs_parsing) = (pipe.0.status() == IN_TRANSACTION, self.needs_parsing());
        // A large object brings its own type, which would then be the plan's.
        let describes = describes && needs_parsing && self.list(|raw| raw.parameter_types).all(|kind| kind == 0);
        let (name, query) = self.fields(|raw| (raw.name, raw.query));
        // SAFETY: the name is null or a C string.
        flight.name = needs_parsing.then(|| unsafe { copy(name) }).flatten();
        let mut step = |step, is_sent: bool| is_sent.then(|| flight.steps.push_back(step));
        for command in closing.iter().filter_map(|handle| CString::new(closing_command(handle)).ok()) {
            step(Step::Aside, pipe.send(&command))?;
            step(Step::SyncAside, pipe.send_sync())?;
        }
        // The catalogue may be closed to this user.
        if describes && in_transaction {
            step(Step::Aside, pipe.send(c"SAVEPOINT async_pool"))?;
            step(Step::FindCitext, pipe.send(FIND_CITEXT))?;
            step(Step::Aside, pipe.send(c"RELEASE async_pool"))?;
        } else if describes {
            step(Step::FindCitext, pipe.send(FIND_CITEXT))?;
            step(Step::SyncAside, pipe.send_sync())?;
        }
        let count = self.stmt.count_bindings() as c_int;
        let (types, values, lengths, formats) = self
            .fields(|raw| (raw.parameter_types, raw.parameter_values, raw.parameter_lengths, raw.parameter_formats));
        // SAFETY: these are the arguments that the stock driver passes to the functions that wait. A PHP string ends in a zero.
        unsafe {
            let sql = Value::string_bytes(query).as_ptr().cast();
            if needs_parsing {
                step(Step::Parse, (library.PQsendPrepare)(server, name, sql, count, types) == 1)?;
            }
            if describes {
                step(Step::Describe, (library.PQsendDescribePrepared)(server, name) == 1)?;
            }
            let sent = if name.is_null() {
                (library.PQsendQueryParams)(server, sql, count, types, values, lengths, formats, 0)
            } else {
                (library.PQsendQueryPrepared)(server, name, count, values, lengths, formats, 0)
            };
            step(Step::Execute, sent == 1)?;
        }
        step(Step::Sync, pipe.send_sync())
    }

    /// It will not see its flight's end, so it has no rows, and no claim to a plan that the flight may make.
    pub fn give_up(&self) {
        self.stmt.set_row_count(0);
        if self.needs_parsing() {
            self.view().run_unnamed();
        }
    }

    /// The flight must be this statement's, and have ended.
    pub fn land(&self, mut flight: Flight) -> Landing {
        if flight.is_parsed {
            self.fields(|raw| raw.is_prepared = true);
        }
        let tolerances = flight.types.take().map(|types| self.tolerances(&types, !flight.lacks_citext));
        // The server sends an error of this severity only if it goes on.
        let is_final = |reply: &Reply| flight.loss.is_none() || reply.field(b'V') == "ERROR";
        let reply = match flight.reply.take() {
            _ if flight.was_skipped && flight.loss.is_none() => {
                drop(self.pipe.0.run("ROLLBACK TO async_pool;RELEASE async_pool"));
                return Landing::Again;
            }
            Some(reply) if is_final(&reply) => reply,
            goodbye => {
                let (goodbye, loss) =
                    (goodbye.map(|reply| reply.message()).unwrap_or_default(), flight.loss.unwrap_or_default());
                self.fail(FATAL_ERROR, "", &if loss.starts_with(&goodbye) { loss } else { [goodbye, loss].concat() });
                return Landing::Done(false, None);
            }
        };
        let has_succeeded = reply.has_succeeded();
        if !has_succeeded {
            // Behind a pooler, the name may be another client's.
            if reply.field(b'C') == "42P05" && self.needs_parsing() && self.view().run_unnamed() {
                return Landing::Again;
            }
            self.fail(reply.status(), &reply.field(b'C'), &reply.message());
        }
        let (status, result) = (reply.status(), reply.into_raw());
        self.fields(|raw| raw.result = result);
        if has_succeeded {
            self.count_result(status);
        }
        Landing::Done(has_succeeded, tolerances)
    }

    fn fail(&self, status: c_int, state: &str, message: &[u8]) {
        self.stmt.set_code(Code::of(if state.len() == 5 { state } else { "HY000" }));
        let end = message.iter().rposition(|byte| !b"\r\n".contains(byte)).map_or(0, |last| last + 1);
        let message = CString::new(&message[..end]).unwrap_or_default();
        // SAFETY: a connected handle has its driver's struct, whose message was allocated as the handle was.
        unsafe { (*self.pipe.0.raw()).error.set(status.cast_unsigned(), &message, self.pipe.0.is_persistent()) };
    }

    fn count_result(&self, status: c_int) {
        let (library, result) = (pipelines(), self.fields(|raw| raw.result));
        // SAFETY: libpq is given its own result. The list of types is null or from PHP's allocator, and the driver frees it.
        unsafe {
            let (columns, mut types) = ((library.PQnfields)(result), self.fields(|raw| raw.column_types).cast_mut());
            if self.stmt.set_column_count(columns) && !types.is_null() {
                sys::ap_free(std::mem::take(&mut types).cast());
            }
            if types.is_null() {
                types = sys::ap_allocate(columns as usize * size_of::<c_uint>()).cast();
                types.write_bytes(0, columns as usize);
            }
            self.fields(|raw| raw.column_types = types);
            self.stmt.set_row_count(if status == COMMAND_OK {
                (*self.pipe.0.raw()).last_oid = (library.PQoidValue)(result);
                text((library.PQcmdTuples)(result)).parse().unwrap_or_default()
            } else {
                (libpq().PQntuples)(result).into()
            });
        }
    }

    fn tolerances(&self, types: &[c_uint], has_citext: bool) -> Box<[Tolerance]> {
        // SAFETY: `new` has found the query, which is a string.
        let sql = unsafe { Value::string_bytes(self.fields(|raw| raw.query)) };
        let are_cast = cast_parameters(sql, self.pipe.0.escapes_with_backslash(), types.len());
        let tolerance = |(kind, is_cast)| if is_cast { Tolerance::Anything } else { self.tolerance(kind, has_citext) };
        types.iter().copied().zip(are_cast).map(tolerance).collect()
    }

    /// By the numbers that `pg_type` gives the built-in types.
    fn tolerance(&self, kind: c_uint, has_citext: bool) -> Tolerance {
        let writes_iso_dates =
            || self.pipe.0.with_setting(c"DateStyle", |style| style.to_bytes().starts_with(b"ISO")) == Some(true);
        match kind {
            16 => Tolerance::Booleans,
            20 => Tolerance::Integers(i64::MAX),
            21 => Tolerance::Integers(i16::MAX.into()),
            23 => Tolerance::Integers(i32::MAX.into()),
            25 | 1043 if has_citext => Tolerance::CaselessText,
            25 | 1043 => Tolerance::Text,
            1082 if writes_iso_dates() => Tolerance::Dates,
            2950 => Tolerance::Uuids,
            _ => Tolerance::Nothing,
        }
    }
}
