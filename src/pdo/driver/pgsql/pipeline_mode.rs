//! libpq's pipeline mode, in which statements are sent without waiting for the replies to earlier ones.

use std::{
    ffi::{CStr, CString, c_int},
    ptr,
};

use super::{
    batch::{BatchStep, PgResult, PipelineBatch},
    connection::Pgsql,
    layout::{Pointer, libpq, pipelines},
};
use crate::libraries::libpq::{FATAL_ERROR, IDLE, IN_TRANSACTION, OpenSsl, Pipelines};
use crate::pdo::{
    driver::{
        contract::DriverInfo,
        riders::{Rider, Riders},
        wire::{Reply, Wire},
    },
    ffi::Code,
};
use crate::runtime::system;
use crate::sql::Effects;

/// libpq's first line for it. Frameworks recognise a lost connection by these words.
const LOST: &[u8] = b"server closed the connection unexpectedly";

#[derive(Clone, Copy)]
pub struct PipelineMode<'a>(pub(super) &'a Pgsql);

impl PipelineMode<'_> {
    /// Pipelines came with libpq 14.
    pub fn is_offered() -> bool {
        Pipelines::get().is_some()
    }

    /// Calls a function of libpq that takes only the connection.
    fn ask(self, function: unsafe extern "C" fn(Pointer) -> c_int) -> c_int {
        // SAFETY: libpq is given its own connection.
        unsafe { function(self.0.server()) }
    }

    /// A notice must reach the task whose statement has caused it. And we cannot see what GSSAPI has buffered.
    fn can_be_shared(self) -> bool {
        #[cfg(php84)]
        // SAFETY: a connected handle has its driver's struct.
        if !unsafe { (*self.0.raw()).notice_callback }.is_null() {
            return false;
        }
        self.ask(pipelines().PQgssEncInUse) == 0 && (self.ask(libpq().PQsslInUse) == 0 || self.tls().is_some())
    }

    fn tls(self) -> Option<(Pointer, &'static OpenSsl)> {
        // SAFETY: as in `ask`.
        let session = unsafe { (pipelines().PQsslStruct)(self.0.server(), c"OpenSSL".as_ptr()) };
        Some(session).filter(|session| !session.is_null()).zip(OpenSsl::get())
    }

    /// Whether it is in order, with no reply to come and no transaction that has failed.
    pub fn is_ready(self) -> bool {
        matches!(self.0.transaction_status(), IDLE | IN_TRANSACTION)
    }

    /// Whether it has read an error, and not yet the answer to the Sync behind that. Meanwhile libpq would write a statement and its
    /// Sync apart, and PgBouncer before 1.21 may pass the server on between the two.
    pub fn is_aborted(self) -> bool {
        const ABORTED: c_int = 2;
        self.ask(pipelines().PQpipelineStatus) == ABORTED
    }

    /// The connection must be ready. If it is to be shared, sending never waits.
    fn enter(self, is_shared: bool) {
        self.ask(pipelines().PQenterPipelineMode);
        if is_shared {
            // SAFETY: as in `ask`.
            unsafe { (pipelines().PQsetnonblocking)(self.0.server(), 1) };
        }
    }

    /// Every batch must have ended.
    fn leave(self) {
        // SAFETY: as in `ask`.
        unsafe { (pipelines().PQsetnonblocking)(self.0.server(), 0) };
        if self.ask(pipelines().PQexitPipelineMode) == 0 {
            self.break_off();
        }
    }

    /// What libpq has sent or received is beyond repair, so it must come to regard the connection as lost.
    pub(super) fn break_off(self) {
        if let Some(socket) = self.0.socket() {
            system::sever(socket);
            system::disconnect_copy(socket);
            self.ask(pipelines().PQconsumeInput);
        }
    }

    /// Waits for the only batch.
    pub(super) fn finish(self, batch: &mut PipelineBatch) {
        // SAFETY: as in `ask`. It always returns a C string.
        let reason = || unsafe { CStr::from_ptr((libpq().PQerrorMessage)(self.0.server())) }.to_bytes().to_vec();
        self.read_while(batch, || true, reason);
    }

    /// A null follows the reply to each command. Two in a row mean that no more will come.
    fn read_while(self, batch: &mut PipelineBatch, is_ready: impl Fn() -> bool, reason: impl Fn() -> Vec<u8>) {
        let mut nulls = 0;
        while !batch.has_ended() && is_ready() {
            // SAFETY: as in `ask`. The result is ours to free.
            let reply = unsafe { PgResult::own((libpq().PQgetResult)(self.0.server())) };
            nulls = if reply.is_none() { nulls + 1 } else { 0 };
            let is_sound = match reply {
                // libpq has made this one up, because the server has gone.
                Some(reply)
                    if self.0.status().is_lost && reply.field(b'C').is_empty() && !reply.message().is_empty() =>
                {
                    false
                }
                Some(reply) => batch.take_in(reply),
                None => nulls < 2,
            };
            if !is_sound {
                self.break_off();
                batch.lose(&reason());
            }
        }
    }

    /// Sends SQL of our own. False if libpq cannot.
    pub(super) fn send(self, sql: &CStr) -> bool {
        let none = ptr::null();
        // SAFETY: as in `ask`, with a C string and no parameters.
        unsafe {
            (pipelines().PQsendQueryParams)(
                self.0.server(),
                sql.as_ptr(),
                0,
                none,
                ptr::null(),
                ptr::null(),
                ptr::null(),
                0,
            ) == 1
        }
    }

    /// Sends what `send_statement` does between the riders, and a Sync. A failure skips all that follows it. Outside a transaction
    /// the vital riders are committed first, or a failure of the statement would undo them.
    pub(super) fn send_with(
        self,
        riders: &Riders,
        is_idle: bool,
        batch: &mut PipelineBatch,
        send_statement: impl FnOnce(&mut PipelineBatch) -> Option<()>,
    ) -> Option<()> {
        let send = |batch: &mut PipelineBatch, step, sql: &str| batch.note(step, self.send(&CString::new(sql).ok()?));
        let is_bare_begin = riders.effects.contains(Effects::OPENS);
        riders.postponed.iter().try_for_each(|rider| send(batch, BatchStep::Rider, &rider.sql))?;
        // A `BEGIN` would take them into its transaction, with their snapshot.
        let is_apart = |rider: &Rider| rider.is_vital || riders.begin.is_some();
        let commits = is_idle && riders.ahead.iter().any(is_apart) && (!riders.shares_transaction || is_bare_begin);
        let bracket =
            |batch: &mut PipelineBatch, sql| if commits { send(batch, BatchStep::Bracket, sql) } else { Some(()) };
        bracket(batch, "BEGIN")?;
        riders.ahead.iter().try_for_each(|rider| send(batch, BatchStep::Rider, &rider.sql))?;
        bracket(batch, "COMMIT")?;
        riders.begin.iter().try_for_each(|rider| send(batch, BatchStep::Rider, &rider.sql))?;
        send_statement(batch)?;
        riders.behind.iter().try_for_each(|rider| send(batch, BatchStep::Rider, &rider.sql))?;
        batch.note(BatchStep::Sync, self.send_sync())
    }

    /// Sends a batch on a connection that nobody shares, and waits.
    pub(super) fn exchange(self, riders: &mut Riders, send: impl FnOnce(&Riders) -> PipelineBatch) -> PipelineBatch {
        let was_idle = self.0.transaction_status() == IDLE;
        self.enter(false);
        let mut batch = send(riders);
        self.finish(&mut batch);
        self.leave();
        batch.answer(riders);
        let has_begun = riders.begin.as_ref().is_some_and(|begin| begin.answer.is_some());
        if batch.has_failed_rider && was_idle && !has_begun && self.0.has_failed_transaction() {
            drop(self.0.run("ROLLBACK"));
        }
        batch
    }

    /// What the stock driver's `exec()` does, for one statement and its riders. `None` leaves an error in the handle.
    pub fn exec(self, sql: &[u8], riders: &mut Riders, set_code: impl FnOnce(Code)) -> Option<i64> {
        let (sql, is_idle) = (CString::new(sql).unwrap_or_default(), self.0.transaction_status() == IDLE);
        let mut batch = self.exchange(riders, |riders| {
            self.batch(|batch| {
                self.send_with(riders, is_idle, batch, |batch| batch.note(BatchStep::Execute, self.send(&sql)))
            })
        });
        let reply = self
            .take_reply(&mut batch)
            .and_then(|reply| if reply.has_succeeded() { Ok(reply) } else { Err(self.fail_with(&reply)) });
        reply.map(|reply| reply.count_changes()).map_err(set_code).ok()
    }

    /// A batch of what `send` sends. If that fails, the connection is lost.
    pub(super) fn batch(self, send: impl FnOnce(&mut PipelineBatch) -> Option<()>) -> PipelineBatch {
        let mut batch = PipelineBatch::default();
        if send(&mut batch).is_none() {
            self.break_off();
            batch.steps.push_back(BatchStep::Sync);
        }
        batch
    }

    /// Without one the connection has gone, and the handle has that error.
    pub(super) fn take_reply(self, batch: &mut PipelineBatch) -> Result<PgResult, Code> {
        // The server sends an error of this severity only if it goes on.
        match batch.reply.take() {
            Some(reply) if batch.loss.is_none() || reply.field(b'V') == "ERROR" => Ok(reply),
            fatal_notice => {
                let (fatal_notice, loss) = (
                    fatal_notice.map(|reply| reply.message()).unwrap_or_default(),
                    batch.loss.take().unwrap_or_default(),
                );
                Err(self.fail(
                    FATAL_ERROR,
                    "",
                    &if loss.starts_with(&fatal_notice) { loss } else { [fatal_notice, loss].concat() },
                ))
            }
        }
    }

    pub(super) fn fail_with(self, reply: &PgResult) -> Code {
        self.fail(reply.status(), &reply.field(b'C'), &reply.message())
    }

    fn fail(self, status: c_int, state: &str, message: &[u8]) -> Code {
        let end = message.iter().rposition(|byte| !b"\r\n".contains(byte)).map_or(0, |last| last + 1);
        let message = CString::new(&message[..end]).unwrap_or_default();
        // SAFETY: a connected handle has its driver's struct, whose message was allocated as the handle was.
        unsafe { (*self.0.raw()).error.set(status.cast_unsigned(), &message, self.0.is_persistent()) };
        Code::of(if state.len() == 5 { state } else { "HY000" })
    }

    pub(super) fn send_sync(self) -> bool {
        self.ask(pipelines().PQpipelineSync) == 1
    }
}

impl Wire for Pgsql {
    fn can_be_shared(&self) -> bool {
        PipelineMode(self).can_be_shared()
    }

    fn enter(&self) {
        PipelineMode(self).enter(true);
    }

    fn leave(&self) {
        PipelineMode(self).leave();
    }

    /// libpq may read meanwhile.
    fn flush(&self) -> bool {
        PipelineMode(self).ask(pipelines().PQflush) == 1
    }

    /// The socket does not show what TLS has decrypted already.
    fn receive(&self) {
        let mode = PipelineMode(self);
        // SAFETY: the session is libpq's own, and is asked for anew after each call that may close it.
        let has_more = || mode.tls().is_some_and(|(session, library)| unsafe { (library.SSL_pending)(session) } > 0);
        while mode.ask(pipelines().PQconsumeInput) == 1 && has_more() {}
    }

    fn advance(&self, reply: &mut Reply) -> bool {
        let (Reply::Batch(batch), mode) = (reply, PipelineMode(self)) else { return true };
        mode.read_while(batch, || mode.ask(pipelines().PQisBusy) == 0, || LOST.to_vec());
        batch.has_ended()
    }
}
