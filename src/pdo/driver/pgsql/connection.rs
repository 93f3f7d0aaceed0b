//! A connection of pdo_pgsql: what libpq knows of it, and running SQL of our own.

use std::{
    cell::{Cell, RefCell},
    ffi::{CStr, CString, c_int},
    os::fd::RawFd,
    ptr,
    rc::Rc,
};

use super::{
    batch::PgResult,
    layout::{Pointer, RawHandle, libpq},
    session::{Overview, SequenceValues},
};
use crate::cooperate::{CancelKey, watch_notices};
use crate::libraries::{
    layout::Layout,
    libpq::{ACTIVE, FATAL_ERROR, IDLE, IN_FAILED_TRANSACTION, IN_TRANSACTION, Libpq, Pipelines, TUPLES_OK},
};
use crate::pdo::driver::session::Resumption;
use crate::pdo::{
    driver::{
        catalogue::DriverKind,
        contract::{Driver, DriverInfo, Outcome, asks_for_cursor, stock_attribute},
        riders::Answer,
    },
    ffi::Failure,
    rules::{DriverStatus, PGSQL},
};
use crate::pool::Nanos;
use crate::sql::Charset;
use crate::zend::{Slot, Value, symbol::text, sys};

pub(super) const DISABLE_PREPARES: i64 = 1000;

pub static KIND: DriverKind = DriverKind {
    rules: &PGSQL,
    is_loaded: || Libpq::get().is_some(),
    was_found: std::sync::atomic::AtomicBool::new(false),
    new_driver: |dbh| Rc::new(Pgsql { dbh, state: PgState::default() }),
    says_no_room: |_, message| NO_ROOM.iter().any(|phrase| message.contains(phrase)),
    ask_for_tracking: None,
    layout: Layout::of("pdo_pgsql"),
};

/// libpq gives only the message of a connect that has failed, in the server's language.
const NO_ROOM: [&str; 4] =
    ["too many connections", "too many clients", "remaining connection slots", "no more connections allowed"];

pub struct Pgsql {
    pub(super) dbh: *mut sys::pdo_dbh_t,
    pub(super) state: PgState,
}

/// What we have learnt about one connection and its server.
#[derive(Default)]
pub struct PgState {
    pub cancel_key: Slot<CancelKey>,
    /// The last request has sent a reset, and has not waited for the answer.
    pub unread_reset: Cell<Option<Resumption>>,
    /// What `spelling` gave after the login.
    pub login_spelling: RefCell<Option<(Option<CString>, bool)>>,
    /// The login may not run a `DO` block.
    pub lacks_plpgsql: Cell<bool>,
    pub overview: RefCell<Option<Overview>>,
    /// From then on, a reset lists the prepared statements again.
    pub next_listing: Cell<Nanos>,
    /// So the last listing has found.
    pub has_many_prepared: Cell<bool>,
    pub is_behind_pooler: Cell<bool>,
    /// Counts the prepared statements that we have named.
    pub names: Cell<u64>,
    /// What earlier tasks have drawn from sequences, if the session still remembers it.
    pub foreign_sequences: RefCell<Option<SequenceValues>>,
}

impl Pgsql {
    pub(super) fn raw(&self) -> *mut RawHandle {
        // SAFETY: the handle is alive.
        unsafe { (*self.dbh).driver_data.cast() }
    }

    /// The `PGconn`.
    pub(super) fn server(&self) -> Pointer {
        // SAFETY: a connected handle has its driver's struct.
        unsafe { (*self.raw()).server }
    }

    pub(super) fn is_persistent(&self) -> bool {
        // SAFETY: as in `raw`.
        unsafe { u64::from((*self.dbh).is_persistent()) != 0 }
    }

    pub(super) fn attribute(&self, attribute: i64) -> Value {
        // SAFETY: the handle is connected.
        unsafe { stock_attribute(self.dbh, attribute) }.1
    }

    pub(super) fn set_attribute(&self, attribute: i64, value: &Value) {
        // SAFETY: the handle is connected, and the driver only reads the value.
        unsafe { (*(*self.dbh).methods).set_attribute.map(|set| set(self.dbh, attribute, value.as_ptr())) };
    }

    pub(super) fn transaction_status(&self) -> c_int {
        // SAFETY: here and below, libpq is given its own connection.
        unsafe { (libpq().PQtransactionStatus)(self.server()) }
    }

    /// Reads a setting that the server reports by itself.
    pub(super) fn with_setting<T>(&self, name: &CStr, read: impl FnOnce(&CStr) -> T) -> Option<T> {
        // SAFETY: libpq returns null or a C string.
        unsafe {
            (libpq().PQparameterStatus)(self.server(), name.as_ptr()).as_ref().map(|value| read(CStr::from_ptr(value)))
        }
    }

    /// Returns the first value of the last result.
    pub(super) fn run(&self, sql: impl AsRef<[u8]>) -> Outcome<Option<String>> {
        let (libpq, sql) = (libpq(), CString::new(sql.as_ref()).unwrap_or_default());
        // SAFETY: libpq's functions accept a null result, which counts as an error.
        unsafe {
            let result = (libpq.PQexec)(self.server(), sql.as_ptr());
            let outcome = match (libpq.PQresultStatus)(result) {
                ..=TUPLES_OK => Ok(((libpq.PQntuples)(result) > 0).then(|| text((libpq.PQgetvalue)(result, 0, 0)))),
                _ => Err(self.error()),
            };
            (libpq.PQclear)(result);
            outcome
        }
    }

    /// One for each statement.
    pub(super) fn answers(&self, sql: &str) -> Outcome<Vec<Answer>> {
        let sql = CString::new(sql).unwrap_or_default();
        self.drop_pending_reply();
        // SAFETY: libpq is given its own connection, and a C string.
        if unsafe { (libpq().PQsendQuery)(self.server(), sql.as_ptr()) } == 1 {
            self.read_answers()
        } else {
            Err(self.error())
        }
    }

    pub(super) fn read_answers(&self) -> Outcome<Vec<Answer>> {
        // SAFETY: libpq is given its own connection, and each result is ours to free.
        let next = || unsafe { PgResult::own((libpq().PQgetResult)(self.server())) };
        let mut answers = Ok(Vec::new());
        while let Some(result) = next() {
            match &mut answers {
                Ok(answers) if result.status() <= TUPLES_OK => answers.push(result.values()),
                // Such a status stays until the rows have been exchanged.
                _ if (TUPLES_OK + 1..FATAL_ERROR).contains(&result.status()) => {
                    return Err("COPY cannot run here".into());
                }
                _ => answers = Err(self.error()),
            }
        }
        answers
    }

    pub(super) fn announced_pid(&self) -> c_int {
        // SAFETY: as in `transaction_status`.
        unsafe { (libpq().PQbackendPID)(self.server()) }
    }

    /// Runs commands so that their failure does not abort the script's transaction, and then a question that cannot fail.
    pub(super) fn try_to_run(&self, commands: &str, question: &str) -> Outcome<Option<String>> {
        if self.transaction_status() != IN_TRANSACTION {
            return self.run([commands, question].concat());
        }
        self.run(format!("SAVEPOINT async_pool;{commands}RELEASE async_pool;{question}"))
            .inspect_err(|_| drop(self.run("ROLLBACK TO async_pool;RELEASE async_pool")))
    }

    /// Through the driver, which then closes the transaction's large objects.
    pub(super) fn end_transaction(&self) -> Outcome {
        let dbh = self.dbh;
        // SAFETY: the method is from this handle's table.
        unsafe {
            let has_succeeded = (*(*dbh).methods).rollback.is_some_and(|roll_back| roll_back(dbh));
            if has_succeeded { Ok(()) } else { Err(Failure::fetch(dbh, ptr::null_mut()).message()) }
        }
    }

    pub(super) fn drop_notifications(&self) {
        // SAFETY: each notification is ours to free.
        unsafe {
            while let Some(notification) = (libpq().PQnotifies)(self.server()).as_mut() {
                (libpq().PQfreemem)(notification);
            }
        }
    }

    pub(super) fn watch_notices(&self) {
        // SAFETY: it is libpq's connection.
        unsafe { watch_notices(self.server()) };
    }

    /// Ends the session, and logs in again.
    pub(super) fn reset_connection(&self) -> Outcome {
        // SAFETY: as in `transaction_status`.
        unsafe { (libpq().PQreset)(self.server()) };
        if self.status().is_lost {
            return Err(self.error());
        }
        self.forget_session();
        Ok(())
    }

    pub(super) fn version(&self) -> c_int {
        // SAFETY: as in `transaction_status`.
        unsafe { (libpq().PQserverVersion)(self.server()) }
    }

    pub(super) fn error(&self) -> String {
        // SAFETY: libpq returns a C string.
        unsafe { text((libpq().PQerrorMessage)(self.server())) }
    }
}

impl DriverInfo for Pgsql {
    fn status(&self) -> DriverStatus {
        // A connection that is lost has a status of its own.
        match self.transaction_status() {
            IDLE => DriverStatus { is_lost: false, in_transaction: false, is_busy: false },
            ACTIVE => DriverStatus { is_lost: false, in_transaction: false, is_busy: true },
            IN_TRANSACTION | IN_FAILED_TRANSACTION => {
                DriverStatus { is_lost: false, in_transaction: true, is_busy: false }
            }
            _ => DriverStatus::LOST,
        }
    }

    fn socket(&self) -> Option<RawFd> {
        // SAFETY: as in `transaction_status`.
        Some(unsafe { (libpq().PQsocket)(self.server()) }).filter(|socket| *socket >= 0)
    }

    fn escapes_with_backslash(&self) -> bool {
        self.with_setting(c"standard_conforming_strings", |value| value == c"off").unwrap_or(false)
    }

    fn charset(&self) -> Charset {
        let of = |name: &CStr| if name == c"UTF8" { Charset::Transparent } else { Charset::named_in(name.to_bytes()) };
        self.with_setting(c"client_encoding", of).unwrap_or_default()
    }

    /// What a login trigger sets is no default. Those came with version 17.
    fn remembers_login(&self) -> bool {
        self.version() < 170_000 && !self.is_behind_pooler()
    }

    fn is_behind_pooler(&self) -> bool {
        self.state.is_behind_pooler.get()
    }

    fn has_failed_transaction(&self) -> bool {
        self.transaction_status() == IN_FAILED_TRANSACTION
    }

    fn suggests_demotion(&self, failure: &Failure) -> bool {
        &failure.state() == b"25006"
    }

    fn has_foreign_sequences(&self) -> bool {
        self.state.foreign_sequences.borrow().is_some()
    }

    fn drop_arrived_answers(&self) {
        let Some(library) = Pipelines::get() else { return };
        // SAFETY: libpq is given its own connection, and each result is ours to free. It does not wait unless it is busy.
        unsafe {
            (library.PQconsumeInput)(self.server());
            while (library.PQisBusy)(self.server()) == 0
                && PgResult::own((libpq().PQgetResult)(self.server())).is_some()
            {}
        }
    }

    fn note_schema_change(&self) {
        self.state.overview.take();
        self.state.next_listing.take();
    }

    fn forget_session(&self) {
        self.state.cancel_key.take();
    }

    fn unreadable_attribute(&self, attribute: i64) -> Option<Value> {
        (cfg!(php85) && attribute == i64::from(sys::PDO_ATTR_PREFETCH)).then(|| true.into())
    }

    fn can_share_prepared(&self, options: &Value) -> bool {
        let is_set = |attribute| options.at(attribute).unwrap_or_else(|| self.attribute(attribute)).is_truthy();
        !asks_for_cursor(options) && !is_set(sys::PDO_ATTR_EMULATE_PREPARES.into()) && !is_set(DISABLE_PREPARES)
    }
}
