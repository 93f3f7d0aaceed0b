//! A connection of pdo_mysql.

use std::{
    cell::{Cell, OnceCell, RefCell},
    ffi::{CString, c_void},
    os::fd::{OwnedFd, RawFd},
    rc::Rc,
};

use super::{
    deferred_reset::{STATE_HAS_CHANGED, Unanswered, ask_for_tracking},
    layout::{EMULATES_PREPARES, MysqlStatement, RawHandle},
    login::LoginEffects,
    wire::WireState,
};
use crate::cooperate::{Identity, Kill};
use crate::libraries::{
    layout::{Layout, first_failed},
    mysqlnd::Mysqlnd,
};
use crate::pdo::driver::session::{DeferredReset, ResetOutcome, Resumption, SessionControl};
use crate::pdo::{
    driver::{
        catalogue::DriverKind,
        contract::{
            CancelWork, Driver, DriverInfo, Name, Outcome, PreparedName, StmtView, parse_id, stock_attribute,
            stock_prepare,
        },
        wire::Wire,
    },
    ffi::Failure,
    rules::{DriverStatus, MYSQL},
};
use crate::runtime::system;
use crate::sql::{Charset, Effects};
use crate::zend::{Result, Slot, Value, engine, symbol::copy, sys};

pub static KIND: DriverKind = DriverKind {
    rules: &MYSQL,
    // A pdo_mysql that is built on libmysqlclient does not depend on mysqlnd.
    is_loaded: || engine::depends_on("pdo_mysql", c"mysqlnd"),
    was_found: std::sync::atomic::AtomicBool::new(false),
    new_driver: |dbh| Rc::new(Mysql { dbh, state: MysqlState::default() }),
    says_no_room: |number, message| {
        matches!(number, 1040 | 1203) || number == 1226 && message.contains("max_user_connections")
    },
    ask_for_tracking: Some(ask_for_tracking),
    layout: Layout::of("pdo_mysql"),
};

/// The history is cut to its size at the end of a statement that is profiled.
const CLEAR_PROFILES: [&str; 3] = [
    "SET profiling = 1, profiling_history_size = 0",
    "DO 0",
    "SET profiling = DEFAULT, profiling_history_size = DEFAULT",
];

pub struct Mysql {
    dbh: *mut sys::pdo_dbh_t,
    pub(super) state: MysqlState,
}

/// What we have learnt about one connection and its server.
#[derive(Default)]
pub struct MysqlState {
    identity: Slot<Identity>,
    is_mariadb: OnceCell<bool>,
    pub unanswered: Cell<Unanswered>,
    /// The next two are known.
    has_options: Cell<bool>,
    /// The handshake has asked for this mode. mysqlnd forgets that.
    pub ignores_space: Cell<bool>,
    /// An option has turned strings of several statements off.
    pub refuses_several: Cell<bool>,
    /// No prepared statement that is still open has a higher number.
    pub newest_statement_id: Cell<u64>,
    pub is_kept: Cell<bool>,
    /// The server reports the changes of this session.
    pub is_tracked: Cell<bool>,
    /// The client's, once it is known. `None` while it may be the login's.
    pub charset: Cell<Option<Charset>>,
    pub login: RefCell<Option<LoginEffects>>,
    /// The statement that gives the login's role, if the server has roles.
    pub login_role: OnceCell<Option<Vec<u8>>>,
    /// For that many more requests, only a reset is trusted to clean the session.
    pub resets_due: Cell<u32>,
    pub wire: WireState,
}

impl MysqlState {
    pub fn is_counted(&self) -> bool {
        self.login.borrow().as_ref().is_some_and(|login| login.is_counted)
    }

    /// Whether no proxy that reads the protocol lies between us and the server.
    pub fn is_direct(&self) -> bool {
        self.identity.is_some_and(|identity| identity.is_direct())
    }
}

impl Mysql {
    fn raw(&self) -> *mut RawHandle {
        // SAFETY: the handle is alive.
        unsafe { (*self.dbh).driver_data.cast() }
    }

    pub(super) fn client(&self) -> &Mysqlnd {
        // SAFETY: a connected handle has its driver's struct, and that keeps its connection.
        unsafe { &*(*(*self.raw()).server).data.cast() }
    }

    pub(super) fn attribute(&self, attribute: u32) -> Value {
        // SAFETY: the handle is connected.
        unsafe { stock_attribute(self.dbh, attribute.into()) }.1
    }

    pub(super) fn commits_automatically(&self) -> bool {
        self.attribute(sys::PDO_ATTR_AUTOCOMMIT).is_truthy()
    }

    /// mysqlnd's own copy is wrong in some versions.
    fn password(&self) -> Option<CString> {
        // SAFETY: PDO keeps it as null or a C string.
        unsafe { copy((*self.dbh).password) }
    }

    pub(super) fn client_charset(&self) -> Charset {
        let charset = self.state.charset.get().unwrap_or_else(|| self.client().login_charset());
        self.state.charset.set(Some(charset));
        charset
    }

    pub(super) fn is_mariadb(&self) -> bool {
        *self.state.is_mariadb.get_or_init(|| self.client().is_mariadb())
    }

    pub(super) fn is_lost(&self) -> bool {
        self.client().is_lost()
    }

    fn kill(&self) -> Option<Kill> {
        Kill::of(self.client(), self.state.identity.get(), self.password())
    }

    fn is_busy(&self) -> bool {
        self.client().is_busy()
    }
}

impl DriverInfo for Mysql {
    fn status(&self) -> DriverStatus {
        if self.is_lost() {
            return DriverStatus::LOST;
        }
        DriverStatus { is_lost: false, in_transaction: self.client().in_transaction(), is_busy: self.is_busy() }
    }

    fn socket(&self) -> Option<RawFd> {
        self.client().socket()
    }

    fn escapes_with_backslash(&self) -> bool {
        self.client().escapes_with_backslash()
    }

    fn charset(&self) -> Charset {
        self.client_charset()
    }

    fn can_track(&self) -> bool {
        self.state.is_direct() && !self.state.is_tracked.get()
    }

    fn has_autocommit_off(&self) -> bool {
        !self.client().reports(sys::SERVER_STATUS_AUTOCOMMIT)
    }

    fn client_id(&self) -> Option<i64> {
        Some(self.client().insert_id() as i64)
    }

    fn set_client_id(&self, id: i64) {
        self.client().set_insert_id(id as u64);
    }

    fn has_warnings(&self) -> bool {
        self.client().has_warnings()
    }

    fn reports_change(&self) -> bool {
        self.client().reports(STATE_HAS_CHANGED) || self.client().error_number() != 0
    }

    fn reports_late(&self) -> bool {
        !self.is_mariadb()
    }

    fn may_have_rolled_back(&self) -> bool {
        self.client().may_have_rolled_back()
    }

    fn end_of_rows(&self) -> Option<bool> {
        self.client().end_of_rows()
    }

    fn has_later_results(&self) -> bool {
        self.client().state() == sys::CONN_NEXT_RESULT_PENDING
    }

    /// 1290 also reports other options of the server. A read-only transaction fails with 1792.
    fn suggests_demotion(&self, failure: &Failure) -> bool {
        failure.number() == 1836
            || failure.number() == 1290 && failure.message().replace('_', "-").contains("read-only")
    }

    fn is_own_failure(&self, failure: &Failure) -> bool {
        matches!(failure.number(), 0 | 2000..3000)
    }

    /// These are the states of network errors, such as a packet that is too large, and of kills.
    fn suggests_hanging_up(&self, failure: &Failure) -> bool {
        matches!(&failure.state(), [b'0', b'8', ..] | b"70100") || matches!(failure.number(), 1152..=1161 | 3169)
    }

    fn says_too_many_prepared(&self, failure: &Failure) -> bool {
        failure.number() == 1461
    }

    fn says_unpreparable(&self, failure: &Failure) -> bool {
        failure.number() == 1295
    }

    fn can_defer_preparing(&self) -> bool {
        self.client().takes_several_requests(&self.state)
    }

    fn keeps_bound_types(&self) -> bool {
        !self.is_mariadb()
    }

    fn unreadable_attribute(&self, attribute: i64) -> Option<Value> {
        (attribute == i64::from(sys::PDO_ATTR_FETCH_TABLE_NAMES)).then(|| false.into())
    }

    /// The driver ignores the options here.
    fn can_share_prepared(&self, _: &Value) -> bool {
        !self.attribute(sys::PDO_ATTR_EMULATE_PREPARES).is_truthy() && !self.is_busy()
    }
}

impl SessionControl for Mysql {
    fn reset(&self, history: Effects, _: Option<&[PreparedName]>) -> Outcome<ResetOutcome> {
        let client = self.client();
        self.state.charset.take();
        let restores = history.contains(Effects::LASTING) && client.can_restore(&self.state);
        let logs_in = history.contains(Effects::LASTING) && !restores || self.state.is_counted();
        if logs_in {
            client.log_in_again(self.password())?;
            client.restore_role(&self.state)?;
        } else {
            client.reset()?;
        }
        if history.contains(Effects::PERMANENT) && self.is_mariadb() {
            CLEAR_PROFILES.iter().try_for_each(|sql| client.run(sql).map(drop))?;
        } else if history.contains(Effects::PERMANENT) {
            // A login that may not set a group has set none.
            client
                .run("SET RESOURCE GROUP USR_default")
                .or_else(|reason| if client.error_number() == 1227 { Ok(None) } else { Err(reason) })?;
        }
        client.repeat_login(&self.state, restores, self.commits_automatically())?;
        // The first reset has found that out only now.
        if self.state.is_counted() && !logs_in { self.reset(history, None) } else { Ok(ResetOutcome::LostPrepared) }
    }

    /// mysqlnd would forget the options for TLS if it connected again itself. So the driver connects a handle of ours, which gets the
    /// former connection in exchange.
    fn reconnect(&self, options: &Value) -> Outcome {
        let options = if options.is_array() { options.as_ptr() } else { std::ptr::null_mut() };
        // SAFETY: the copy borrows the handle's strings, and the driver only reads those. Its closer frees only what its factory has made.
        let is_connected = unsafe {
            let mut other = self.dbh.read();
            (other.driver_data, other.methods) = (std::ptr::null_mut(), std::ptr::null());
            let connect =
                || (*other.driver).db_handle_factory.is_some_and(|connect| connect(&raw mut other, options) != 0);
            let is_connected = KIND.connecting_with_tracking(connect);
            if is_connected {
                std::ptr::swap(&raw mut (*self.raw()).server, &raw mut (*other.driver_data.cast::<RawHandle>()).server);
            }
            other.methods.as_ref().and_then(|methods| methods.closer).inspect(|close| close(&raw mut other));
            is_connected
        };
        is_connected.then_some(()).ok_or("the server cannot be reached")?;
        let state = &self.state;
        drop((state.identity.take(), state.login.take(), state.charset.take(), state.newest_statement_id.take()));
        state.is_tracked.set(false);
        self.prepare_for_pool(true);
        Ok(())
    }

    fn note_options(&self, options: &Value) {
        let given = |name: &str| {
            let name = [if cfg!(php84) { "Pdo\\Mysql::ATTR_" } else { "PDO::MYSQL_ATTR_" }, name].concat();
            let key = engine::call_function("constant", &[name.as_str().into()])?.ok()?.long()?;
            options.at(key).map(|value| value.is_truthy())
        };
        if !self.state.has_options.replace(true) && options.count() > 0 {
            self.state.ignores_space.set(given("IGNORE_SPACE") == Some(true));
            self.state.refuses_several.set(given("MULTI_STATEMENTS") == Some(false));
        }
    }

    fn prepare_for_pool(&self, is_kept: bool) {
        self.identify();
        self.state.is_kept.set(is_kept);
    }

    fn identify(&self) {
        Identity::learn(&self.state.identity, self.client());
    }

    fn send_deferred_reset(&self, deferred: &DeferredReset) -> Outcome<ResetOutcome> {
        self.send_cleaning(deferred)
    }

    fn can_send_whole_reset(&self, history: Effects) -> bool {
        self.repeatable_login(history).is_some() && self.client().takes_several_requests(&self.state)
    }

    fn read_deferred_reset(&self) -> Outcome<Option<Resumption>> {
        // An error that has come unasked says that the server is closing the session.
        self.read_cleaning().map(|found| Some(found).filter(|_| self.client().has_read_all()))
    }

    fn server_id(&self, then_clear: bool) -> Outcome<Option<i128>> {
        let sql = if then_clear { "SELECT LAST_INSERT_ID(), LAST_INSERT_ID(0)" } else { "SELECT LAST_INSERT_ID()" };
        self.client().run(sql)?.filter(|id| id != "0").map(|id| parse_id(&id)).transpose()
    }

    fn lending_id(&self, id: i128) -> Option<String> {
        Some(format!("DO LAST_INSERT_ID({id})"))
    }

    fn clear_server_id(&self) -> Outcome {
        self.client().run("DO LAST_INSERT_ID(0)").map(drop)
    }
}

impl Driver for Mysql {
    fn ping(&self) -> bool {
        self.is_busy() || self.client().ping()
    }

    fn roll_back(&self) -> Outcome {
        self.client().run("ROLLBACK AND NO CHAIN NO RELEASE").map(drop)
    }

    fn run_script(&self, sql: &[u8]) -> Outcome {
        self.client().run(sql).map(drop)
    }

    fn hang_up(&self) {
        self.client().quit();
        if let Some(socket) = self.socket() {
            system::sever(socket);
        }
    }

    /// An error carries no status. The answer to this statement does, and it leaves the warnings as they are.
    fn recover_transaction(&self, _: bool) {
        if self.client().error_number() != 0 && !self.is_lost() && !self.is_busy() {
            drop(self.client().run("SHOW WARNINGS LIMIT 0"));
        }
    }

    fn drop_later_results(&self) {
        self.client().drop_later_results();
    }

    fn lend_server_id(&self, id: i128) -> Outcome {
        self.client().run(format!("DO LAST_INSERT_ID(IF(LAST_INSERT_ID() = 0, {id}, LAST_INSERT_ID()))")).map(drop)
    }

    /// Only a statement that uses a table clears them.
    fn clear_warnings(&self) -> Outcome {
        self.client().run("SELECT 1 FROM information_schema.engines LIMIT 1").map(drop)
    }

    fn wire(&self) -> Option<&dyn Wire> {
        Some(self)
    }

    fn mismatch(&self) -> Option<&'static str> {
        let emulates = self.attribute(sys::PDO_ATTR_EMULATE_PREPARES).is_truthy();
        let version = || self.attribute(sys::PDO_ATTR_SERVER_VERSION).text();
        // SAFETY: the struct is alive, and its pointer is followed only once the field beside it has agreed.
        unsafe {
            first_failed([
                ("pdo_mysql_db_handle.attached", &|| (*self.raw()).flags & super::layout::ATTACHED != 0),
                ("pdo_mysql_db_handle.emulate_prepare", &|| ((*self.raw()).flags & EMULATES_PREPARES != 0) == emulates),
                ("pdo_mysql_db_handle.server", &|| self.client().version() == version().trim_end()),
                ("pdo_mysql_db_handle.einfo", &|| super::layout::reports_planted_error(self.dbh)),
            ])
        }
    }

    unsafe fn forget_error(&self) {
        // SAFETY: by the contract.
        unsafe { (*self.raw()).error.clear() }
    }

    unsafe fn statement(&self, stmt: *mut sys::pdo_stmt_t) -> (*const dyn StmtView, Option<&'static str>) {
        // SAFETY: by the contract.
        let (view, placeholders) =
            unsafe { (&*(*stmt).driver_data.cast::<MysqlStatement>(), (*stmt).supports_placeholders()) };
        self.state.newest_statement_id.update(|newest| newest.max(view.statement_id()));
        (view, view.mismatch(self.client().raw(), placeholders == sys::PDO_PLACEHOLDER_NONE))
    }

    unsafe fn prepare(
        &self,
        stmt: *mut sys::pdo_stmt_t,
        options: &Value,
        prepared_name: Option<&PreparedName>,
    ) -> bool {
        // SAFETY: by the contract. With the lent prepared statement, the stock driver neither waits nor runs PHP code.
        unsafe {
            let prepare = || stock_prepare(stmt, (*stmt).query_string, options);
            match prepared_name {
                Some(PreparedName(Name::Number { id, parameters, text })) => {
                    super::reuse::during(self.client().raw(), *id, *parameters, text, prepare)
                }
                _ => prepare(),
            }
        }
    }

    unsafe fn reprepare(&self, private: *mut c_void, lent: &PreparedName, executes: bool) -> bool {
        let Name::Number { text, .. } = &lent.0 else { return false };
        // SAFETY: by the contract, and the statement was prepared with that text.
        unsafe {
            let statement = (*private.cast::<MysqlStatement>()).native_stmt().zip(text.get());
            statement.is_some_and(|(statement, text)| self.client().reprepare(&self.state, statement, text, executes))
        }
    }

    fn close_prepared(&self, prepared_names: &mut Vec<PreparedName>) {
        prepared_names.retain(|prepared_name| match prepared_name.0 {
            Name::Number { id, .. } => !self.is_lost() && !self.client().close_statement(id),
            _ => false,
        });
    }

    fn cancel(&self, _: Option<OwnedFd>, _: usize) -> Option<CancelWork> {
        self.kill().map(|kill| Box::new(|| kill.end_session()) as _)
    }

    fn stop_query(&self, socket: RawFd) -> Result<bool> {
        self.kill().map_or(Ok(true), |kill| kill.stop_query(socket))
    }

    /// The driver reads whatever results the connection has left, even those of another statement. It also clears the
    /// connection's error, which may say that it is lost.
    fn detached(&self, body: &mut dyn FnMut()) {
        let flags = self.client().flags();
        self.client().set_flags(flags & !sys::SERVER_MORE_RESULTS_EXISTS);
        // SAFETY: the connection is alive, and always has its error.
        unsafe {
            let error = &raw mut (*(*self.client().raw()).error_info).error_no;
            let (number, state) = (*error, &raw mut (*self.client().raw()).state.state);
            let has_later_results = self.has_later_results();
            if has_later_results {
                *state = sys::CONN_FETCHING_DATA;
            }
            body();
            if has_later_results {
                *state = sys::CONN_NEXT_RESULT_PENDING;
            }
            *error = number;
        }
        self.client().set_flags(flags);
    }
}
