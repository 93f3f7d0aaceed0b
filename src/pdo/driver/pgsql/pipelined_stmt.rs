//! Executing a statement of pdo_pgsql in a batch, and leaving it as the stock driver's own execution would.

use std::ffi::{CString, c_char, c_int, c_uint};

use super::{
    batch::{BatchStep, PgResult, PipelineBatch},
    commands::closing_command,
    layout::{RawStatement, libpq, pipelines},
    pipeline_mode::PipelineMode,
    statement::PgsqlStatement,
};
use crate::libraries::libpq::{COMMAND_OK, IN_TRANSACTION};
use crate::pdo::{
    driver::{
        contract::{DriverInfo, PreparedName, StmtView},
        riders::Riders,
    },
    ffi::Stmt,
    rules::Attempt,
};
use crate::runtime::system;
use crate::zend::{Value, sys};

/// The protocol counts them in two bytes.
const MOST_PARAMETERS: usize = 65_535;

/// A statement that is being executed.
pub struct PipelinedStmt<'a> {
    pub(super) mode: PipelineMode<'a>,
    pub(super) stmt: Stmt<'a>,
    raw: *mut RawStatement,
}

pub enum BatchResult {
    /// Whether it has succeeded.
    Done(bool),
    /// It has not run, and is to be sent again.
    Again,
}

impl<'a> PipelinedStmt<'a> {
    /// `None` for a statement that only the stock driver can execute.
    ///
    /// # Safety
    /// The driver of `mode` must have made the statement. While the result exists, nothing else may change or free that.
    pub unsafe fn new(mode: PipelineMode<'a>, stmt: Stmt<'a>) -> Option<Self> {
        // SAFETY: by the contract.
        let this = Self { mode, stmt, raw: unsafe { (*stmt.raw()).driver_data.cast() } };
        #[cfg(php85)]
        if this.fields(|raw| raw.is_unbuffered()) {
            return None;
        }
        let is_plain = this.fields(|raw| raw.cursor_name.is_null()) && !this.query().is_null();
        (is_plain && (stmt.is_emulated() || stmt.count_bindings() <= stmt.count_placeholders().min(MOST_PARAMETERS)))
            .then_some(this)
    }

    /// `access` must only read and write fields.
    #[inline(always)]
    pub(super) fn fields<T>(&self, access: impl FnOnce(&mut RawStatement) -> T) -> T {
        // SAFETY: the struct is alive, and the closures in this file call nothing that could reach it.
        access(unsafe { &mut *self.raw })
    }

    pub fn pipeline_mode(&self) -> PipelineMode<'a> {
        self.mode
    }

    fn view(&self) -> &PgsqlStatement {
        // SAFETY: the view is transparent.
        unsafe { &*self.raw.cast() }
    }

    /// One of the lists that have an entry for each placeholder, as far as values are bound.
    pub(super) fn list<T: Copy>(&self, field: fn(&mut RawStatement) -> *mut T) -> impl Iterator<Item = T> {
        let list = self.fields(field);
        // SAFETY: the list is null or long enough, as `new` has checked, and starts out as zeroes.
        (0..if list.is_null() { 0 } else { self.stmt.count_bindings() }).map(move |index| unsafe { *list.add(index) })
    }

    /// The size of its SQL and its values.
    pub fn size(&self) -> usize {
        let lengths = self.list(|raw| raw.parameter_lengths).map(|length| length.cast_unsigned() as usize);
        self.stmt.sql().len() + lengths.sum::<usize>()
    }

    /// Whether the stock driver would take a round trip to make its prepared statement.
    pub fn needs_parsing(&self) -> bool {
        self.fields(|raw| !raw.name.is_null() && !raw.is_prepared)
    }

    /// Sends it on a connection that nobody shares, and waits.
    pub fn send_alone(
        &self,
        closing: &[PreparedName],
        attempt: &Attempt<PreparedName>,
        riders: &mut Riders,
    ) -> PipelineBatch {
        self.mode.exchange(riders, |riders| self.send(closing, attempt, riders))
    }

    /// The connection must be in pipeline mode. Prepared statements can be closed only outside a transaction.
    pub fn send(&self, closing: &[PreparedName], attempt: &Attempt<PreparedName>, riders: &Riders) -> PipelineBatch {
        // SAFETY: the result is null or the statement's own.
        drop(unsafe { PgResult::own(self.fields(|raw| std::mem::take(&mut raw.result))) });
        self.fields(|raw| raw.current_row = 0);
        let (mode, is_idle) = (self.mode, self.mode.0.transaction_status() != IN_TRANSACTION);
        let in_transaction = !is_idle || riders.begin.is_some();
        // libpq writes at each Sync.
        let corked = (!closing.is_empty() || matches!(attempt, Attempt::Inspect)).then(|| mode.0.socket()).flatten();
        corked.inspect(|socket| system::cork(*socket, true));
        let batch = mode.batch(|batch| {
            for command in closing.iter().filter_map(|prepared_name| CString::new(closing_command(prepared_name)).ok())
            {
                batch.note(BatchStep::Aside, mode.send(&command))?;
                batch.note(BatchStep::SyncAside, mode.send_sync())?;
            }
            mode.send_with(riders, is_idle, batch, |batch| self.send_statement(batch, attempt, in_transaction))?;
            match matches!(attempt, Attempt::Inspect).then(|| self.outline()).flatten() {
                Some(outline) => self.send_inspection(batch, &outline, in_transaction),
                None => Some(()),
            }
        });
        corked.and(mode.0.socket()).inspect(|socket| system::cork(*socket, false));
        batch
    }

    fn count_parameters(&self) -> c_int {
        if self.stmt.is_emulated() { 0 } else { self.stmt.count_bindings() as c_int }
    }

    /// # Safety
    /// The name must be a C string.
    pub(super) unsafe fn parse(&self, name: *const c_char) -> bool {
        let (server, types) = (self.mode.0.server(), self.fields(|raw| raw.parameter_types));
        // SAFETY: these are the arguments that the stock driver passes to the function that waits. A PHP string ends in a zero.
        unsafe {
            let sql = Value::string_bytes(self.query()).as_ptr().cast();
            (pipelines().PQsendPrepare)(server, name, sql, self.count_parameters(), types) == 1
        }
    }

    /// # Safety
    /// The name must be a C string, or null to send the text.
    pub(super) unsafe fn execute(&self, name: *const c_char) -> bool {
        let (library, server, count) = (pipelines(), self.mode.0.server(), self.count_parameters());
        let (types, values, lengths, formats) = self
            .fields(|raw| (raw.parameter_types, raw.parameter_values, raw.parameter_lengths, raw.parameter_formats));
        // SAFETY: as in `parse`.
        1 == unsafe {
            if name.is_null() {
                let sql = Value::string_bytes(self.query()).as_ptr().cast();
                (library.PQsendQueryParams)(server, sql, count, types, values, lengths, formats, 0)
            } else {
                (library.PQsendQueryPrepared)(server, name, count, values, lengths, formats, 0)
            }
        }
    }

    /// With emulated prepares, it has the values in it while PDO is executing the statement, and is null otherwise.
    pub(super) fn query(&self) -> *mut sys::zend_string {
        // SAFETY: the statement is alive.
        let with_values = unsafe { (*self.stmt.raw()).active_query_string };
        if self.stmt.is_emulated() { with_values } else { self.fields(|raw| raw.query) }
    }

    /// It is to run without the prepared statement that it has.
    pub fn run_unnamed(&self) {
        self.view().run_unnamed();
    }

    /// It will not see its batch's end, so it has no rows, and no claim to a prepared statement that the batch may make.
    pub fn abandon(&self) {
        self.stmt.set_row_count(0);
        if self.needs_parsing() {
            self.view().run_unnamed();
        }
    }

    /// The batch must be this statement's, and have ended.
    pub fn finish(&self, mut batch: PipelineBatch) -> BatchResult {
        if batch.is_parsed {
            self.fields(|raw| raw.is_prepared = true);
        }
        let Ok(reply) = self.mode.take_reply(&mut batch).map_err(|code| self.stmt.set_code(code)) else {
            return BatchResult::Done(false);
        };
        let has_succeeded = reply.has_succeeded();
        if !has_succeeded {
            // Behind a pooler, the name may be another client's.
            if reply.field(b'C') == "42P05" && self.needs_parsing() && self.view().run_unnamed() {
                return BatchResult::Again;
            }
            self.stmt.set_code(self.mode.fail_with(&reply));
        }
        let (status, changes, result) = (reply.status(), reply.count_changes(), reply.into_raw());
        self.fields(|raw| raw.result = result);
        if has_succeeded {
            self.count_result(status, changes);
        }
        BatchResult::Done(has_succeeded)
    }

    fn count_result(&self, status: c_int, changes: i64) {
        let result = self.fields(|raw| raw.result);
        // SAFETY: libpq is given its own result. The list of types is null or from PHP's allocator, and the driver frees it.
        unsafe {
            let (columns, mut types) = ((libpq().PQnfields)(result), self.fields(|raw| raw.column_types).cast_mut());
            if self.stmt.set_column_count(columns) && !types.is_null() {
                sys::ap_free(std::mem::take(&mut types).cast());
            }
            if types.is_null() {
                types = sys::ap_allocate(columns as usize * size_of::<c_uint>()).cast();
                types.write_bytes(0, columns as usize);
            }
            self.fields(|raw| raw.column_types = types);
            self.stmt.set_row_count(if status == COMMAND_OK { changes } else { (libpq().PQntuples)(result).into() });
        }
    }
}
