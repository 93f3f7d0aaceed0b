//! MySQL and MariaDB, through mysqlnd and pdo_mysql.

mod lending;

use std::{
    ffi::{c_char, c_int, c_void},
    os::fd::RawFd,
    ptr,
};

use super::{Canceller, Driver, Handle, Outcome, Staleness, stock_prepare, text};
use crate::cooperate::{
    mysqlnd::{self, Connection, Kill, method},
    sending_lazily,
};
use crate::pdo::{
    raw::{Dbh, Failure, Stmt},
    sql::{Dialect, Effects},
};
use crate::runtime::system;
use crate::zend::{Value, engine, symbol::copy, sys};

/// The start of pdo_mysql's `pdo_mysql_stmt`, whose header is not installed.
#[repr(C)]
struct Private {
    connection_result_and_fields: [*mut c_void; 3],
    error_file: *const c_char,
    error_line_and_number: [c_int; 2],
    error_message: *mut c_char,
    prepared: *mut sys::MYSQLND_STMT,
}

fn prepared<'a>(stmt: Stmt) -> Option<&'a mut sys::MYSQLND_STMT_DATA> {
    // SAFETY: this driver is given only statements of pdo_mysql. An emulated one has no prepared statement.
    unsafe { (*stmt.private::<Private>()).prepared.as_ref()?.data.as_mut() }
}

fn connection(dbh: Dbh) -> Connection {
    // SAFETY: the handle's client is a `MYSQLND`.
    unsafe { (*dbh.client::<sys::MYSQLND>()).data }
}

fn status<'a>(dbh: Dbh) -> &'a mut sys::MYSQLND_UPSERT_STATUS {
    // SAFETY: a connection always has one, and no reference is kept across a call into mysqlnd.
    unsafe { &mut *(*connection(dbh)).upsert_status }
}

fn state(dbh: Dbh) -> sys::mysqlnd_connection_state {
    // SAFETY: the connection is alive.
    unsafe { (*connection(dbh)).state.state }
}

fn outcome(connection: Connection, status: sys::enum_func_status) -> Outcome {
    // SAFETY: the connection is alive, and its message is a C string.
    if status == sys::PASS { Ok(()) } else { Err(unsafe { text((*(*connection).error_info).error.as_ptr()) }) }
}

/// Returns the first value of the result, if there is one.
fn run(connection: Connection, sql: &str) -> Outcome<Option<String>> {
    // SAFETY: this is mysqlnd's sequence of query, store, fetch and free. The values of a row are the caller's.
    unsafe {
        outcome(connection, method!(*(*connection).m, query(connection, sql.as_ptr().cast(), sql.len())))?;
        if (*connection).state.state != sys::CONN_FETCHING_DATA {
            return Ok(None);
        }
        let result = method!(*(*connection).m, store_result(connection));
        outcome(connection, if result.is_null() { sys::FAIL } else { sys::PASS })?;
        let (mut row, mut found) = (ptr::null_mut(), false);
        let has_row = method!((*result).m, fetch_row(result, &raw mut row, 0, &raw mut found)) == sys::PASS && found;
        let values: Vec<Value> = (0..if has_row { (*result).field_count as usize } else { 0 })
            .map(|index| row.add(index).cast::<Value>().read())
            .collect();
        method!((*result).m, free_result(result, true));
        Ok(values.first().map(|value| value.long().map_or_else(|| value.text(), |number| number.to_string())))
    }
}

/// `COM_RESET_CONNECTION`, for which mysqlnd has no method.
fn reset_connection(connection: Connection) -> Outcome {
    const COMMAND: sys::php_mysqlnd_server_command = sys::COM_RESET_CONNECTION;
    // SAFETY: these are the two calls that mysqlnd makes for any command that is answered with OK.
    unsafe {
        let (factory, error, status) =
            ((*connection).payload_decoder_factory, (*connection).error_info, (*connection).upsert_status);
        let (state, statistics, close) =
            (&raw mut (*connection).state, (*connection).stats, (*(*connection).m).send_close);
        outcome(
            connection,
            method!(
                (*factory).m,
                send_command(
                    factory,
                    COMMAND,
                    ptr::null(),
                    0,
                    true,
                    state,
                    error,
                    status,
                    statistics,
                    close,
                    connection.cast()
                )
            ),
        )?;
        let message = &raw mut (*connection).last_message;
        outcome(
            connection,
            method!(
                (*factory).m,
                send_command_handle_response(
                    factory,
                    sys::PROT_OK_PACKET,
                    true,
                    COMMAND,
                    false,
                    error,
                    status,
                    message
                )
            ),
        )
    }
}

/// Logs in again, which unlike a reset also restores the database and the role.
fn log_in_again(dbh: Dbh) -> Outcome {
    let connection = connection(dbh);
    // SAFETY: the arguments are copies, because mysqlnd replaces its own during the call.
    unsafe {
        let (user, password, database) =
            (copy((*connection).username.s), copy(dbh.fields().password), copy((*connection).connect_or_select_db.s));
        let [user, password, database] = [user, password, database].map(Option::unwrap_or_default);
        outcome(
            connection,
            method!(
                *(*connection).m,
                change_user(
                    connection,
                    user.as_ptr(),
                    password.as_ptr(),
                    database.as_ptr(),
                    true,
                    password.count_bytes()
                )
            ),
        )
    }
}

pub struct Mysql;

impl Mysql {
    pub fn if_loaded() -> Option<&'static dyn Driver> {
        // A pdo_mysql that is built on libmysqlclient does not depend on mysqlnd.
        engine::depends_on("pdo_mysql", c"mysqlnd").then_some(&Self)
    }
}

impl Driver for Mysql {
    fn dialect(&self) -> Dialect {
        Dialect::Mysql
    }

    fn escapes_with_backslash(&self, dbh: Dbh) -> bool {
        status(dbh).server_status & sys::SERVER_STATUS_NO_BACKSLASH_ESCAPES == 0
    }

    fn socket(&self, dbh: Dbh) -> Option<RawFd> {
        // SAFETY: the connection is alive.
        unsafe { mysqlnd::socket(connection(dbh)) }
    }

    /// After some errors in the middle of a result, mysqlnd still believes itself ready.
    fn is_lost(&self, dbh: Dbh) -> bool {
        // SAFETY: the connection is alive, and its stream is null or open.
        let (error, stream) =
            unsafe { ((*(*connection(dbh)).error_info).error_no, (*(*(*connection(dbh)).vio).data).stream.as_ref()) };
        state(dbh) == sys::CONN_QUIT_SENT
            || matches!(error, 1053 | 1927 | 2006 | 2013 | 2027 | 4031)
            || stream.is_none_or(|stream| stream.eof() != 0)
    }

    fn in_transaction(&self, dbh: Dbh) -> bool {
        status(dbh).server_status & sys::SERVER_STATUS_IN_TRANS != 0
    }

    fn is_busy(&self, dbh: Dbh) -> bool {
        !matches!(state(dbh), sys::CONN_READY | sys::CONN_QUIT_SENT)
    }

    fn ping(&self, dbh: Dbh) -> bool {
        // SAFETY: the connection is alive.
        self.is_busy(dbh) || unsafe { method!(*(*connection(dbh)).m, ping(connection(dbh))) } == sys::PASS
    }

    fn roll_back(&self, dbh: Dbh) -> Outcome {
        run(connection(dbh), "ROLLBACK AND NO CHAIN NO RELEASE").map(drop)
    }

    /// The server goes back to its global settings, so what the handshake and the options chose is set again.
    fn reset(&self, dbh: Dbh, history: Effects) -> Outcome {
        let connection = connection(dbh);
        if history.contains(Effects::LASTING) { log_in_again(dbh) } else { reset_connection(connection) }?;
        // SAFETY: the connection is alive, and a character set's names are static.
        let (charset, flags) = unsafe {
            let options = &*(*connection).options;
            let chosen = (*connection).charset.as_ref().filter(|_| !options.charset_name.is_null());
            (
                chosen.map(|charset| format!("NAMES {} COLLATE {}", text(charset.name), text(charset.collation))),
                options.flags,
            )
        };
        let spaces = (flags & sys::CLIENT_IGNORE_SPACE != 0)
            .then(|| "sql_mode = CONCAT(@@sql_mode, ',IGNORE_SPACE')".to_owned());
        let settings: Vec<_> = [charset, spaces].into_iter().flatten().collect();
        if !settings.is_empty() {
            run(connection, &format!("SET {}", settings.join(", ")))?;
        }
        // SAFETY: the connection is alive.
        outcome(connection, unsafe { method!(*(*connection).m, execute_init_commands(connection)) })?;
        if !dbh.commits_automatically() {
            run(connection, "SET autocommit = 0")?;
        }
        Ok(())
    }

    fn hang_up(&self, dbh: Dbh) {
        if state(dbh) == sys::CONN_READY {
            // SAFETY: the connection is alive. It says goodbye only if it is ready, and no task is inside it then.
            unsafe { method!(*(*connection(dbh)).m, send_close(connection(dbh))) };
        }
        self.socket(dbh).inspect(|socket| system::sever(*socket));
    }

    fn canceller(&self, _: Dbh) -> Option<Canceller> {
        Some(Box::new(|dbh, _| {
            // SAFETY: the connection is alive, and PDO keeps the password, as null or a C string.
            let kill = unsafe { Kill::of(connection(dbh), copy(dbh.fields().password)) };
            Ok(Box::new(|| kill.carry_out()))
        }))
    }

    /// 1290 also reports other options of the server. A read-only transaction fails with 1792.
    fn suggests_demotion(&self, failure: &Failure) -> bool {
        failure.number() == 1836
            || failure.number() == 1290 && failure.message().replace('_', "-").contains("read-only")
    }

    fn unreadable_attribute(&self, attribute: i64) -> Option<Value> {
        (attribute == i64::from(sys::PDO_ATTR_FETCH_TABLE_NAMES)).then(|| false.into())
    }

    fn client_id(&self, dbh: Dbh) -> Option<i64> {
        Some(status(dbh).last_insert_id as i64)
    }

    fn set_client_id(&self, dbh: Dbh, id: i64) {
        status(dbh).last_insert_id = id as u64;
    }

    fn server_id(&self, dbh: Dbh, then_clear: bool) -> Outcome<Option<String>> {
        let sql = if then_clear { "SELECT LAST_INSERT_ID(), LAST_INSERT_ID(0)" } else { "SELECT LAST_INSERT_ID()" };
        Ok(run(connection(dbh), sql)?.filter(|id| id != "0"))
    }

    fn clear_server_id(&self, dbh: Dbh) -> Outcome {
        run(connection(dbh), "DO LAST_INSERT_ID(0)").map(drop)
    }

    fn lend_server_id(&self, dbh: Dbh, id: &str) -> Outcome<bool> {
        let id: u64 = id.parse().map_err(|_| format!("the server reported {id:?} as an insert id"))?;
        run(connection(dbh), &format!("DO LAST_INSERT_ID(IF(LAST_INSERT_ID() = 0, {id}, LAST_INSERT_ID()))"))
            .map(|_| true)
    }

    fn has_warnings(&self, dbh: Dbh) -> bool {
        status(dbh).warning_count > 0
    }

    /// Only a statement that uses a table clears them.
    fn clear_warnings(&self, dbh: Dbh) -> Outcome {
        run(connection(dbh), "SELECT 1 FROM information_schema.engines LIMIT 1").map(drop)
    }

    fn prepare(&self, dbh: Dbh, stmt: Stmt, options: &Value, handle: Option<&Handle>) -> bool {
        let prepare = || stock_prepare(dbh, stmt, stmt.fields().query_string, options);
        match handle {
            Some(&Handle::Numbered { id, parameters }) => lending::during(connection(dbh), id, parameters, prepare),
            _ => prepare(),
        }
    }

    /// The driver ignores the options here.
    fn can_share_plan(&self, dbh: Dbh, _: &Value) -> bool {
        !dbh.driver_attribute(sys::PDO_ATTR_EMULATE_PREPARES.into()).1.is_truthy() && !self.is_busy(dbh)
    }

    fn handle_of(&self, stmt: Stmt) -> Option<Handle> {
        prepared(stmt)
            .filter(|data| data.stmt_id != 0)
            .map(|data| Handle::Numbered { id: data.stmt_id, parameters: data.param_count })
    }

    fn take_handle(&self, stmt: Stmt) {
        if let Some(data) = prepared(stmt) {
            data.stmt_id = 0;
        }
    }

    /// The server does not answer these.
    fn close(&self, dbh: Option<Dbh>, handles: &mut Vec<Handle>) {
        let Some(dbh) = dbh.filter(|dbh| !self.is_lost(*dbh)) else { return handles.clear() };
        for handle in handles.extract_if(.., |_| state(dbh) == sys::CONN_READY) {
            if let Handle::Numbered { id, .. } = handle {
                // SAFETY: the connection is alive and ready.
                sending_lazily(|| unsafe { method!(*(*connection(dbh)).command, stmt_close(connection(dbh), id)) });
            }
        }
    }

    fn staleness(&self, _: Dbh, _: Stmt, failure: &Failure) -> Staleness {
        if matches!(failure.number(), 1243 | 1615 | 2057) { Staleness::Refused } else { Staleness::Fresh }
    }

    fn has_rows_to_come(&self, dbh: Dbh, _: Stmt) -> bool {
        self.is_busy(dbh)
    }

    /// The driver reads whatever results the connection has left, even those of another statement.
    fn detached(&self, dbh: Dbh, body: &mut dyn FnMut()) {
        let flags = status(dbh).server_status;
        status(dbh).server_status &= !sys::SERVER_MORE_RESULTS_EXISTS;
        // SAFETY: the connection is alive. The driver clears its error, which may say that it is lost.
        let error = unsafe { &raw mut (*(*connection(dbh)).error_info).error_no };
        // SAFETY: as above.
        let number = unsafe { *error };
        body();
        // SAFETY: as above.
        unsafe { *error = number };
        status(dbh).server_status = flags;
    }
}
