//! The few connections over which queries are stopped. A request waits for one as long as it must, unless its server is silent.

use std::{
    collections::BTreeMap,
    sync::{Mutex, PoisonError},
    time::Duration,
};

use tokio::sync::Semaphore;

use crate::pool::{Nanos, SECOND};
use crate::runtime::now;

/// How long a server may take over one request to stop a query.
pub(super) const CANCEL_TIMEOUT: Nanos = 2 * SECOND;
pub(super) const CANCEL_SLOTS: usize = 4;

/// When each server last failed to answer in time.
static SILENCES: Mutex<BTreeMap<String, Nanos>> = Mutex::new(BTreeMap::new());

pub(super) fn note_silence(server: &str) {
    SILENCES.lock().unwrap_or_else(PoisonError::into_inner).insert(server.to_owned(), now());
}

/// A request that was queued by then need not find that out again.
pub(super) fn was_silent_since(server: &str, time: Nanos) -> bool {
    SILENCES.lock().unwrap_or_else(PoisonError::into_inner).get(server).is_some_and(|silence| *silence >= time)
}

/// For tokio's thread. `None` if the server is silent.
pub async fn in_cancel_slot<T>(server: &str, request: impl Future<Output = T>) -> Option<T> {
    static PERMITS: Semaphore = Semaphore::const_new(CANCEL_SLOTS);
    let queued_at = now();
    let _permit = PERMITS.acquire().await;
    if was_silent_since(server, queued_at) {
        return None;
    }
    let start = now();
    let answer = tokio::time::timeout(Duration::from_nanos(CANCEL_TIMEOUT), request).await.ok();
    if now() - start >= CANCEL_TIMEOUT {
        note_silence(server);
    }
    answer
}
