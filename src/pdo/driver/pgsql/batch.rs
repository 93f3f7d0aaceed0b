//! A batch is one execution of a statement in a pipeline, with whatever must be sent before it. This sorts its replies.

use std::{
    collections::VecDeque,
    ffi::{CString, c_int},
};

use super::layout::{Pointer, libpq, pipelines};
use crate::libraries::libpq::{COMMAND_OK, FATAL_ERROR, PIPELINE_ABORTED, PIPELINE_SYNC, TUPLES_OK};
use crate::pdo::driver::{
    contract::{Name, PreparedName},
    riders::{Answer, Riders},
};
use crate::pdo::rules::Fingerprint;
use crate::zend::symbol::text;

/// A `PGresult`.
pub struct PgResult(Pointer);

impl PgResult {
    /// # Safety
    /// The pointer must be null or a result that is ours to free.
    pub unsafe fn own(result: Pointer) -> Option<Self> {
        (!result.is_null()).then(|| Self(result))
    }

    pub fn into_raw(self) -> Pointer {
        std::mem::ManuallyDrop::new(self).0
    }

    pub fn status(&self) -> c_int {
        // SAFETY: here and below, libpq is given a result of its own.
        unsafe { (libpq().PQresultStatus)(self.0) }
    }

    pub fn has_succeeded(&self) -> bool {
        matches!(self.status(), COMMAND_OK | TUPLES_OK)
    }

    pub fn field(&self, code: u8) -> String {
        // SAFETY: as in `status`. It returns null or a C string.
        unsafe { text((libpq().PQresultErrorField)(self.0, code.into())) }
    }

    /// In the connection's encoding.
    pub fn message(&self) -> Vec<u8> {
        // SAFETY: as in `status`. It always returns a C string.
        unsafe { std::ffi::CStr::from_ptr((pipelines().PQresultErrorMessage)(self.0)) }.to_bytes().to_vec()
    }

    pub fn values(&self) -> Answer {
        let library = libpq();
        // SAFETY: as in `status`, with places that the result has. A value is a C string.
        unsafe {
            let value = |row, column| {
                let is_null = (library.PQgetisnull)(self.0, row, column) == 1;
                (!is_null)
                    .then(|| std::ffi::CStr::from_ptr((library.PQgetvalue)(self.0, row, column)).to_bytes().to_vec())
            };
            let columns = (library.PQnfields)(self.0);
            (0..(library.PQntuples)(self.0))
                .flat_map(|row| (0..columns).map(move |column| value(row, column)))
                .collect()
        }
    }

    fn first_value(&self) -> Option<Fingerprint> {
        let library = libpq();
        // SAFETY: as in `values`.
        unsafe {
            ((library.PQntuples)(self.0) > 0)
                .then(|| std::ffi::CStr::from_ptr((library.PQgetvalue)(self.0, 0, 0)).to_bytes().into())
        }
    }

    pub fn count_changes(&self) -> i64 {
        if self.status() != COMMAND_OK {
            return 0;
        }
        // SAFETY: as in `status`. It always returns a C string.
        unsafe { text((pipelines().PQcmdTuples)(self.0)) }.parse().unwrap_or_default()
    }
}

impl Drop for PgResult {
    fn drop(&mut self) {
        // SAFETY: the result is ours.
        unsafe { (libpq().PQclear)(self.0) };
    }
}

/// Something that was sent, and gets one reply. A sync may also get an error, from the commit.
#[derive(Clone, Copy, PartialEq)]
pub enum BatchStep {
    /// What becomes of it does not concern the statement.
    Aside,
    /// As `Aside`, and its answer is wanted.
    Inspection,
    /// Ends the transaction of such steps.
    SyncAside,
    Rider,
    /// Begins or commits the transaction of the riders ahead.
    Bracket,
    /// Makes the `PDOStatement`'s own prepared statement.
    Parse,
    /// Makes one of ours, and closes it.
    ParseOwn,
    CloseOwn,
    Guard,
    /// Sets or releases the savepoint around a statement that has a guard.
    Savepoint,
    Execute,
    Sync,
}

#[derive(Default)]
pub struct PipelineBatch {
    pub(super) steps: VecDeque<BatchStep>,
    /// The first error, or else the rows.
    pub(super) reply: Option<PgResult>,
    /// What libpq has said of a connection that went before the batch had ended.
    pub(super) loss: Option<Vec<u8>>,
    /// The name under which it is parsed, if that is part of this batch.
    pub(super) name: Option<CString>,
    pub(super) is_parsed: bool,
    /// The names of our prepared statements that it is to make, and how many of those it has made.
    pub(super) own_names: Vec<PreparedName>,
    pub(super) made: usize,
    pub(super) fingerprint: Option<Fingerprint>,
    pub(super) findings: Vec<Answer>,
    /// Those of the riders that have succeeded.
    answers: Vec<Answer>,
    pub(super) has_failed_rider: bool,
}

impl PipelineBatch {
    pub fn has_ended(&self) -> bool {
        self.steps.is_empty()
    }

    pub fn has_succeeded(&self) -> bool {
        self.reply.as_ref().is_some_and(PgResult::has_succeeded)
    }

    /// The prepared statements that it has made, for when its `PDOStatement` has given up.
    pub fn take_new_prepared(&mut self) -> Vec<PreparedName> {
        let own = self.name.take().filter(|_| self.is_parsed).map(|name| PreparedName(Name::Statement(name.into())));
        self.take_own_names().into_iter().chain(own).collect()
    }

    /// Those of ours that it has made.
    pub fn take_own_names(&mut self) -> Vec<PreparedName> {
        self.own_names.truncate(self.made);
        std::mem::take(&mut self.own_names)
    }

    pub fn answer(&mut self, riders: &mut Riders) {
        let mut answers = std::mem::take(&mut self.answers).into_iter();
        riders.leading().for_each(|rider| rider.answer = answers.next());
        riders.behind.iter_mut().for_each(|rider| rider.answer = answers.next());
    }

    /// `None` unless that step has been sent.
    pub(super) fn note(&mut self, step: BatchStep, is_sent: bool) -> Option<()> {
        is_sent.then(|| self.steps.push_back(step))
    }

    pub(super) fn lose(&mut self, reason: &[u8]) {
        self.steps.clear();
        self.loss = Some(reason.to_vec());
    }

    /// False if no batch can have such a reply.
    pub(super) fn take_in(&mut self, reply: PgResult) -> bool {
        let is_sync = |step: &BatchStep| matches!(step, BatchStep::Sync | BatchStep::SyncAside);
        match reply.status() {
            PIPELINE_SYNC => {
                while let Some(step) = self.steps.pop_front().filter(|step| !is_sync(step)) {
                    // A pooler has given the result to another client, and the later ones would be wrong too.
                    if step == BatchStep::Execute && self.reply.is_none() {
                        return false;
                    }
                }
            }
            ..=TUPLES_OK | FATAL_ERROR | PIPELINE_ABORTED => {
                let step = if self.steps.front().is_some_and(is_sync) {
                    self.steps.front().copied()
                } else {
                    self.steps.pop_front()
                };
                match step {
                    Some(BatchStep::Inspection) if reply.has_succeeded() => self.findings.push(reply.values()),
                    Some(BatchStep::ParseOwn) if reply.has_succeeded() => self.made += 1,
                    Some(BatchStep::CloseOwn) => self.made -= usize::from(reply.has_succeeded()).min(self.made),
                    Some(BatchStep::ParseOwn) if !self.steps.contains(&BatchStep::Sync) => {}
                    Some(BatchStep::Aside | BatchStep::Inspection | BatchStep::SyncAside) | None => {}
                    Some(BatchStep::Rider) if reply.has_succeeded() => self.answers.push(reply.values()),
                    Some(BatchStep::Rider | BatchStep::Bracket) if reply.status() == FATAL_ERROR => {
                        (self.has_failed_rider, self.reply) = (true, Some(reply))
                    }
                    Some(BatchStep::Rider | BatchStep::Bracket) => {}
                    Some(BatchStep::Parse) if reply.has_succeeded() => self.is_parsed = true,
                    Some(BatchStep::Guard) if reply.has_succeeded() => self.fingerprint = reply.first_value(),
                    Some(BatchStep::Savepoint) if reply.has_succeeded() => {}
                    Some(_) if self.reply.as_ref().is_none_or(PgResult::has_succeeded) => self.reply = Some(reply),
                    Some(_) => {}
                }
            }
            _ => return false,
        }
        true
    }
}
