//! PostgreSQL, through libpq and pdo_pgsql.

use std::{
    ffi::{CStr, CString, c_char, c_int, c_void},
    os::fd::RawFd,
};

use super::{Canceller, Driver, Handle, Outcome, Staleness, is_set, stock_prepare, text};
use crate::cooperate::CancelKey;
use crate::pdo::{
    raw::{Dbh, Failure, Stmt, pointers},
    sql::{Dialect, Effects},
};
use crate::runtime::system;
use crate::zend::{
    Value,
    symbol::{copy, library},
    sys,
};

type Pointer = *mut c_void;

library!(Libpq {
    fn PQstatus(Pointer) -> c_int;
    fn PQtransactionStatus(Pointer) -> c_int;
    fn PQparameterStatus(Pointer, *const c_char) -> *const c_char;
    fn PQsocket(Pointer) -> c_int;
    fn PQexec(Pointer, *const c_char) -> Pointer;
    fn PQerrorMessage(Pointer) -> *const c_char;
    fn PQresultStatus(Pointer) -> c_int;
    fn PQresultErrorField(Pointer, c_int) -> *const c_char;
    fn PQntuples(Pointer) -> c_int;
    fn PQgetvalue(Pointer, c_int, c_int) -> *const c_char;
    fn PQclear(Pointer);
    fn PQnotifies(Pointer) -> Pointer;
    fn PQfreemem(Pointer);
});

const IDLE: c_int = 0;
const ACTIVE: c_int = 1;
const IN_TRANSACTION: c_int = 2;
const IN_FAILED_TRANSACTION: c_int = 3;
const TUPLES_OK: c_int = 2;
const DISABLE_PREPARES: i64 = 1000;
const OID_TYPE: u32 = 26;
/// `DEALLOCATE` takes the transaction's snapshot, so inside a transaction it waits until this many have piled up.
const CLOSED_IN_TRANSACTION: usize = 64;

/// `lastval()` fails while there is none, which would abort a transaction and fill the server's log.
const PEEK_AT_ID: &str = "DO $$BEGIN PERFORM pg_catalog.set_config('async_pool.id', pg_catalog.lastval()::text, true); \
    EXCEPTION WHEN object_not_in_prerequisite_state OR insufficient_privilege THEN \
    PERFORM pg_catalog.set_config('async_pool.id', '', true); END$$;";

/// The start of pdo_pgsql's `pdo_pgsql_stmt`, whose header is not installed. It is the same from PHP 8.2 to 8.5.
#[repr(C)]
struct Private {
    connection: Pointer,
    result: Pointer,
    column_types: *const u32,
    cursor_name: *mut c_char,
    name: *mut c_char,
    query_and_parameters: [Pointer; 5],
    current_row: c_int,
    is_prepared: bool,
    #[cfg(php85)]
    is_unbuffered: bool,
    #[cfg(php85)]
    is_running_unbuffered: bool,
}

fn private<'a>(stmt: Stmt) -> &'a mut Private {
    // SAFETY: this driver is given only statements of pdo_pgsql, and no reference is kept across a call into it.
    unsafe { &mut *stmt.private() }
}

pub struct Pgsql(&'static Libpq);

impl Pgsql {
    pub fn if_loaded() -> Option<&'static dyn Driver> {
        static DRIVER: once_cell::sync::OnceCell<Option<Pgsql>> = once_cell::sync::OnceCell::new();
        Some(DRIVER.get_or_init(|| Libpq::get().map(Self)).as_ref()?)
    }

    fn status(&self, dbh: Dbh) -> c_int {
        // SAFETY: here and below, the handle's client is a `PGconn`.
        unsafe { (self.0.PQtransactionStatus)(dbh.client()) }
    }

    /// Returns the first value of the last result.
    fn run(&self, dbh: Dbh, sql: &str) -> Outcome<Option<String>> {
        let sql = CString::new(sql).unwrap_or_default();
        // SAFETY: libpq's functions accept a null result, which counts as an error.
        unsafe {
            let result = (self.0.PQexec)(dbh.client(), sql.as_ptr());
            let outcome = match (self.0.PQresultStatus)(result) {
                ..=TUPLES_OK => Ok(((self.0.PQntuples)(result) > 0).then(|| text((self.0.PQgetvalue)(result, 0, 0)))),
                _ => Err(text((self.0.PQerrorMessage)(dbh.client()))),
            };
            (self.0.PQclear)(result);
            outcome
        }
    }
}

impl Driver for Pgsql {
    fn dialect(&self) -> Dialect {
        Dialect::Pgsql
    }

    fn escapes_with_backslash(&self, dbh: Dbh) -> bool {
        // SAFETY: libpq returns null or a C string.
        unsafe {
            (self.0.PQparameterStatus)(dbh.client(), c"standard_conforming_strings".as_ptr())
                .as_ref()
                .is_some_and(|value| CStr::from_ptr(value) == c"off")
        }
    }

    fn socket(&self, dbh: Dbh) -> Option<RawFd> {
        // SAFETY: as in `status`.
        Some(unsafe { (self.0.PQsocket)(dbh.client()) }).filter(|socket| *socket >= 0)
    }

    fn is_lost(&self, dbh: Dbh) -> bool {
        // SAFETY: as in `status`.
        unsafe { (self.0.PQstatus)(dbh.client()) != 0 }
    }

    fn in_transaction(&self, dbh: Dbh) -> bool {
        matches!(self.status(dbh), IN_TRANSACTION | IN_FAILED_TRANSACTION)
    }

    fn is_busy(&self, dbh: Dbh) -> bool {
        self.status(dbh) == ACTIVE
    }

    /// The driver's own check reconnects silently. An empty query works in a failed transaction too.
    fn ping(&self, dbh: Dbh) -> bool {
        self.is_busy(dbh) || self.run(dbh, "").is_ok()
    }

    /// Through the driver, which then closes the transaction's large objects.
    fn roll_back(&self, dbh: Dbh) -> Outcome {
        if dbh.transact(dbh.methods().rollback) { Ok(()) } else { Err(dbh.failure(None).message()) }
    }

    fn reset(&self, dbh: Dbh, _: Effects) -> Outcome {
        if self.status(dbh) != IDLE {
            self.roll_back(dbh)?;
        }
        self.run(dbh, "DISCARD ALL")?;
        // SAFETY: each notification is ours to free.
        unsafe {
            std::iter::from_fn(|| (self.0.PQnotifies)(dbh.client()).as_mut())
                .for_each(|notification| (self.0.PQfreemem)(notification))
        };
        Ok(())
    }

    fn hang_up(&self, dbh: Dbh) {
        self.socket(dbh).inspect(|socket| system::sever(*socket));
    }

    fn canceller(&self, dbh: Dbh) -> Option<Canceller> {
        // SAFETY: as in `status`.
        let key = unsafe { CancelKey::of(dbh.client()) }?;
        Some(Box::new(|_, socket| key.send(socket)))
    }

    fn suggests_demotion(&self, failure: &Failure) -> bool {
        failure.is("25006")
    }

    /// After a reset, no setting of the session makes it read-only.
    fn confirms_demotion(&self, dbh: Dbh) -> bool {
        self.run(dbh, "SHOW transaction_read_only").is_ok_and(|value| value.as_deref() == Some("on"))
    }

    fn unreadable_attribute(&self, attribute: i64) -> Option<Value> {
        (cfg!(php85) && attribute == i64::from(sys::PDO_ATTR_PREFETCH)).then(|| true.into())
    }

    fn client_id(&self, _: Dbh) -> Option<i64> {
        None
    }

    fn server_id(&self, dbh: Dbh, then_clear: bool) -> Outcome<Option<String>> {
        let clear = if then_clear { "DISCARD SEQUENCES;" } else { "" };
        Ok(self.run(dbh, &format!("{PEEK_AT_ID}{clear}SHOW async_pool.id"))?.filter(|id| !id.is_empty()))
    }

    fn clear_server_id(&self, dbh: Dbh) -> Outcome {
        self.run(dbh, "DISCARD SEQUENCES").map(drop)
    }

    fn prepare(&self, dbh: Dbh, stmt: Stmt, options: &Value, handle: Option<&Handle>) -> bool {
        let is_prepared = stock_prepare(dbh, stmt, stmt.fields().query_string, options);
        if let Some(Handle::Named(name)) = handle
            && is_prepared
            && self.run_unnamed(stmt)
        {
            // SAFETY: the driver frees the copy.
            private(stmt).name = unsafe { sys::ap_strdup(name.as_ptr()) };
            private(stmt).is_prepared = true;
        }
        is_prepared
    }

    fn run_unnamed(&self, stmt: Stmt) -> bool {
        let name = std::mem::take(&mut private(stmt).name);
        // SAFETY: the driver allocated the name, and does without it.
        (!name.is_null()).then(|| unsafe { sys::ap_free(name.cast()) }).is_some()
    }

    fn can_share_plan(&self, dbh: Dbh, options: &Value) -> bool {
        !options.at(sys::PDO_ATTR_CURSOR.into()).is_some_and(|cursor| cursor.is_truthy())
            && !is_set(dbh, options, sys::PDO_ATTR_EMULATE_PREPARES.into())
            && !is_set(dbh, options, DISABLE_PREPARES)
    }

    fn handle_of(&self, stmt: Stmt) -> Option<Handle> {
        let private = Some(private(stmt)).filter(|private| private.is_prepared)?;
        // SAFETY: both names are null or C strings.
        unsafe { copy(private.cursor_name).map(Handle::Cursor).or_else(|| copy(private.name).map(Handle::Named)) }
    }

    fn take_handle(&self, stmt: Stmt) {
        self.abandon_rows(stmt);
        private(stmt).is_prepared = false;
        let cursor = std::mem::take(&mut private(stmt).cursor_name);
        if !cursor.is_null() {
            // SAFETY: the driver allocated the name, and does without it.
            unsafe { sys::ap_free(cursor.cast()) };
        }
    }

    /// A name that the script has deallocated itself makes the command fail, which must not abort its transaction.
    fn close(&self, dbh: Option<Dbh>, handles: &mut Vec<Handle>) {
        let Some(dbh) = dbh else { return handles.clear() };
        let in_transaction = self.status(dbh) == IN_TRANSACTION;
        let is_cursor = |handle: &Handle| matches!(handle, Handle::Cursor(_));
        if self.status(dbh) != IDLE
            && !(in_transaction && (handles.len() >= CLOSED_IN_TRANSACTION || handles.iter().any(is_cursor)))
        {
            return;
        }
        let command = |handle| match handle {
            Handle::Cursor(name) => format!("CLOSE {};", name.to_string_lossy()),
            Handle::Named(name) => format!("DEALLOCATE {};", name.to_string_lossy()),
            _ => String::new(),
        };
        let run = |commands: &str| match in_transaction {
            false => self.run(dbh, commands).is_ok(),
            true => {
                let closed = self.run(dbh, &format!("SAVEPOINT async_pool;{commands}RELEASE async_pool"));
                closed.inspect_err(|_| drop(self.run(dbh, "ROLLBACK TO async_pool;RELEASE async_pool"))).is_ok()
            }
        };
        let commands: Vec<_> = handles.drain(..).map(command).collect();
        if !run(&commands.concat()) && commands.len() > 1 {
            commands.iter().for_each(|command| _ = run(command));
        }
    }

    /// An error with a context comes from a function that the statement had begun to run.
    fn staleness(&self, _: Dbh, stmt: Stmt, failure: &Failure) -> Staleness {
        // SAFETY: libpq accepts a null result, and returns null or a C string.
        let field = |code: u8| unsafe { text((self.0.PQresultErrorField)(private(stmt).result, code.into())) };
        let state = failure.state();
        match state.as_bytes().unwrap_or_default() {
            b"0A000" if field(b'R') == "RevalidateCachedQuery" && field(b'W').is_empty() => Staleness::Refused,
            // A parameter keeps the type that it was given when the plan was made.
            b"26000" | b"42883" | b"42804" if field(b'W').is_empty() => Staleness::Refused,
            [b'2', b'2', ..] if field(b'W').starts_with("unnamed portal parameter") && !field(b'W').contains('\n') => {
                Staleness::Refused
            }
            b"0A000" | b"26000" | b"08P01" | [b'2', b'2', ..] | [b'4', b'2', ..] => Staleness::Suspect,
            _ => Staleness::Fresh,
        }
    }

    fn has_rows_to_come(&self, _dbh: Dbh, stmt: Stmt) -> bool {
        #[cfg(php85)]
        if private(stmt).is_running_unbuffered && self.is_busy(_dbh) {
            return true;
        }
        self.abandon_rows(stmt);
        self.has_cursor(stmt) && private(stmt).is_prepared
    }

    fn forget_result(&self, stmt: Stmt) {
        private(stmt).result = std::ptr::null_mut();
    }

    fn has_cursor(&self, stmt: Stmt) -> bool {
        !private(stmt).cursor_name.is_null()
    }

    /// libpq does that before it sends anything else.
    fn drop_pending_reply(&self, dbh: Dbh) {
        if self.is_busy(dbh) {
            drop(self.run(dbh, ""));
        }
    }

    /// PHP 8.5 remembers the last statement, to finish it before the next unbuffered one. We may free it or lend its plan.
    #[cfg(php85)]
    fn abandon_rows(&self, stmt: Stmt) {
        /// Where `running_stmt` lies in `pdo_pgsql_db_handle`.
        const RUNNING: usize = 10;
        private(stmt).is_running_unbuffered = false;
        let connection = Dbh(stmt.fields().dbh).fields().driver_data.cast::<Pointer>();
        // SAFETY: the struct is null or alive, and the word is written only if it points at this very statement.
        unsafe {
            if !connection.is_null() && *connection.add(RUNNING) == stmt.fields().driver_data {
                *connection.add(RUNNING) = std::ptr::null_mut();
            }
        }
    }

    fn close_stale_streams(&self, dbh: Dbh) {
        /// Where `lob_streams` lies in `pdo_pgsql_db_handle`.
        const STREAMS: usize = 7;
        // SAFETY: an open connection has this table of resources, and closing one takes it out.
        unsafe {
            let table = *dbh.fields().driver_data.cast::<*mut sys::HashTable>().add(STREAMS);
            if (*table).nNumOfElements > 0 && self.status(dbh) == IDLE {
                let streams: Vec<_> = pointers(table).into_iter().map(|stream| Value::share_resource(stream)).collect();
                streams.iter().for_each(|stream| sys::zend_list_close(stream.address() as *mut _));
            }
        }
    }

    fn is_large_object(&self, stmt: Stmt, column: usize) -> bool {
        let types = private(stmt).column_types;
        // SAFETY: the driver has one type for each column.
        !types.is_null() && column < stmt.fields().column_count as usize && unsafe { *types.add(column) } == OID_TYPE
    }
}
