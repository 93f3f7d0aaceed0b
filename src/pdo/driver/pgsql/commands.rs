//! The commands of pdo_pgsql's connection, and its statements' way to it.

use std::os::fd::{OwnedFd, RawFd};

use super::{
    connection::{DISABLE_PREPARES, KIND, Pgsql},
    pipeline_mode::PipelineMode,
    probe,
    statement::PgsqlStatement,
};
use crate::cooperate::CancelKey;
use crate::libraries::{
    layout::first_failed,
    libpq::{ACTIVE, IDLE, IN_TRANSACTION, Pipelines},
};
use crate::pdo::driver::contract::{
    CancelWork, Driver, DriverInfo, Name, Outcome, PreparedName, StmtView, stock_prepare,
};
use crate::pdo::driver::wire::Wire;
use crate::runtime::system;
use crate::zend::{Result, Value, pointers, sys};

/// The SQL that closes a prepared statement.
pub fn closing_command(prepared_name: &PreparedName) -> String {
    match &prepared_name.0 {
        Name::Cursor(name) => format!("CLOSE {};", name.to_string_lossy()),
        Name::Statement(name) => format!("DEALLOCATE {};", name.to_string_lossy()),
        _ => String::new(),
    }
}

impl Driver for Pgsql {
    /// The driver's own check reconnects silently. An empty query works in a failed transaction too.
    fn ping(&self) -> bool {
        self.transaction_status() == ACTIVE || self.run("").is_ok()
    }

    fn roll_back(&self) -> Outcome {
        self.end_transaction()
    }

    fn run_script(&self, sql: &[u8]) -> Outcome {
        self.run(sql).map(drop)
    }

    fn recover_transaction(&self, may_roll_back: bool) {
        if may_roll_back && self.has_failed_transaction() {
            drop(self.run("ROLLBACK TO async_pool_guard"));
        }
    }

    fn advance_sandbox(&self) -> Outcome {
        self.run_script(b"RELEASE async_pool_guard; SAVEPOINT async_pool_guard")
    }

    /// A pooler hides which process is ours, so then any will do.
    fn asking_if_blocked(&self) -> Option<String> {
        let own = match self.is_behind_pooler() {
            true => "pid FROM pg_catalog.pg_locks WHERE NOT granted".into(),
            false => self.announced_pid().to_string(),
        };
        Some(format!(
            "WITH RECURSIVE waits(pid) AS (SELECT {own} UNION SELECT pg_catalog.unnest(pg_catalog.pg_blocking_pids(pid)) FROM waits) \
         SELECT 1 FROM waits WHERE pid = pg_catalog.pg_backend_pid()"
        ))
    }

    fn pipeline_mode(&self) -> Option<PipelineMode<'_>> {
        Pipelines::get().map(|_| PipelineMode(self))
    }

    fn wire(&self) -> Option<&dyn Wire> {
        Pipelines::get().map(|_| self as _)
    }

    fn hang_up(&self) {
        if let Some(socket) = self.socket() {
            system::sever(socket);
        }
    }

    fn confirms_demotion(&self) -> bool {
        self.run("SHOW transaction_read_only").is_ok_and(|value| value.as_deref() == Some("on"))
    }

    fn close_stale_streams(&self) {
        // SAFETY: an open connection has this table of resources, and closing one takes it out.
        unsafe {
            let table = (*self.raw()).large_object_streams;
            if (*table).nNumOfElements > 0 && self.transaction_status() == IDLE {
                let streams: Vec<_> = pointers(table).map(|stream| Value::share_resource(stream)).collect();
                for stream in &streams {
                    sys::zend_list_close(stream.address() as *mut _);
                }
            }
        }
    }

    fn mismatch(&self) -> Option<&'static str> {
        let raw = self.raw();
        let version = self.attribute(sys::PDO_ATTR_SERVER_VERSION.into());
        let emulates = self.attribute(sys::PDO_ATTR_EMULATE_PREPARES.into()).is_truthy();
        // SAFETY: the struct is alive, and a pointer is followed only once the plain fields around it have agreed.
        unsafe {
            first_failed([
                ("pdo_pgsql_db_handle.attached", &|| (*raw).attached & 1 == 1),
                ("pdo_pgsql_db_handle.emulate_prepares", &|| {
                    (&raw const (*raw).emulates_prepares).cast::<u8>().read() == u8::from(emulates)
                }),
                ("pdo_pgsql_db_handle.server", &|| {
                    self.with_setting(c"server_version", |reported| version.as_bytes() == Some(reported.to_bytes()))
                        .unwrap_or(version.as_bytes().is_none_or(<[u8]>::is_empty))
                }),
                ("pdo_pgsql_db_handle.lob_streams", &|| {
                    (*raw)
                        .large_object_streams
                        .as_ref()
                        .is_some_and(|table| table.gc.u.type_info & 0xf == sys::IS_ARRAY)
                }),
            ])
            // Before PHP 8.4, the driver prepares nothing on a connection that is lost.
            .or_else(|| {
                (cfg!(php84) || !self.status().is_lost)
                    .then(|| KIND.layout.probe(|| probe::mismatch(self.dbh, self.server())))?
            })
        }
    }

    unsafe fn forget_error(&self) {
        // SAFETY: by the contract.
        unsafe { (*self.raw()).error.clear() }
    }

    unsafe fn statement(&self, stmt: *mut sys::pdo_stmt_t) -> (*const dyn StmtView, Option<&'static str>) {
        // SAFETY: by the contract.
        (unsafe { (*stmt).driver_data }.cast::<PgsqlStatement>(), None)
    }

    unsafe fn prepare(
        &self,
        stmt: *mut sys::pdo_stmt_t,
        options: &Value,
        prepared_name: Option<&PreparedName>,
    ) -> bool {
        // SAFETY: by the contract. Once the stock driver has succeeded, the statement has its struct.
        unsafe {
            let is_prepared = stock_prepare(stmt, (*stmt).query_string, options);
            if let (true, Some(PreparedName(Name::Statement(name)))) = (is_prepared, prepared_name) {
                (*(*stmt).driver_data.cast::<PgsqlStatement>()).borrow_prepared(name);
            }
            is_prepared
        }
    }

    fn without_naming(&self, prepare: &mut dyn FnMut()) {
        let former = self.attribute(DISABLE_PREPARES);
        self.set_attribute(DISABLE_PREPARES, &true.into());
        prepare();
        self.set_attribute(DISABLE_PREPARES, &former);
    }

    /// A name that the script has deallocated itself makes the command fail, and must not keep the others open. `DEALLOCATE` takes
    /// the snapshot of a transaction, so it waits for the end of that if it can.
    fn close_prepared(&self, prepared_names: &mut Vec<PreparedName>) {
        let is_pressing = PreparedName::must_be_closed(prepared_names);
        if !(self.transaction_status() == IDLE || self.transaction_status() == IN_TRANSACTION && is_pressing) {
            return;
        }
        let commands: Vec<_> = prepared_names.drain(..).map(|prepared_name| closing_command(&prepared_name)).collect();
        if !commands.is_empty() && self.try_to_run(&commands.concat(), "").is_err() && commands.len() > 1 {
            for command in &commands {
                drop(self.try_to_run(command, ""));
            }
        }
    }

    fn prepare_for_cancelling(&self) {
        if !self.state.cancel_key.is_some() {
            // SAFETY: it is libpq's connection.
            self.state.cancel_key.replace(unsafe { CancelKey::of(self.server()) });
        }
    }

    fn cancel(&self, socket: Option<OwnedFd>, queued: usize) -> Option<CancelWork> {
        self.state.cancel_key.take().map(|key| key.with_queued(queued).send(socket))
    }

    fn stop_query(&self, socket: RawFd) -> Result<bool> {
        // SAFETY: it is libpq's connection, which a call is waiting on.
        unsafe { CancelKey::stop_query(self.server(), socket) }
    }

    /// libpq does that before it sends anything else.
    fn drop_pending_reply(&self) {
        if self.transaction_status() == ACTIVE {
            drop(self.run(""));
        }
    }

    /// PHP 8.5 remembers the last statement, to finish it before the next unbuffered one. We may free it or lend its prepared
    /// statement.
    #[cfg(php85)]
    fn forget_statement(&self, private: *mut std::ffi::c_void) {
        // SAFETY: the struct is alive.
        unsafe {
            if (*self.raw()).running_statement == private {
                (*self.raw()).running_statement = std::ptr::null_mut();
            }
        }
    }
}
