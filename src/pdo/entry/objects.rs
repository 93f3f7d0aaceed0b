//! What happens when PHP frees a PDO or a statement, and when the tasks that used them are gone.

use super::methods::DriverMethod;
use crate::api::pool::held_by_main_script;
use crate::cooperate::CHECK_TIMEOUT;
use crate::pdo::{
    connection::Connections,
    ffi::{CloseMode, Dbh, DbhKey, ObjectHooks, Stmt, WrappedStmt},
    keep::KeepStore,
    pool::{PooledPdo, abandon_leases},
    rules::Health,
    statement::adopt_unseen,
};
use crate::runtime::Runtime;

pub const HOOKS: ObjectHooks = ObjectHooks {
    freeing_pdo,
    freeing_statement,
    learn_method: |object, name| PooledPdo::of(object).map_or(Ok(false), |pdo| pdo.learn_method(name)),
    driver_method: &DriverMethod,
};

/// Even a statement that no task has touched must go without disturbing whoever has its connection.
fn freeing_statement(stmt: Stmt, key: DbhKey) {
    let is_unseen = !Connections::are_unwatched() && WrappedStmt::find(stmt).is_none();
    if let Some(connection) = is_unseen.then(|| Connections::by_key(key)).flatten() {
        // A driver that is refused frees its statement itself.
        _ = adopt_unseen(stmt, &connection);
    }
}

fn freeing_pdo(dbh: Dbh) -> CloseMode {
    if let Some(pdo) = PooledPdo::of_handle(dbh) {
        pdo.close();
    }
    let Some(connection) = Connections::by_key(dbh.key()) else { return CloseMode::Stock };
    if dbh.is_persistent()
        && !connection.handle().has_objects()
        && connection.is_open()
        && !Connections::are_unwatched()
    {
        connection.leave_clean();
    }
    if connection.handle().has_objects() {
        return if connection.is_held_by_other(&Runtime::task()) { CloseMode::LeavingHandle } else { CloseMode::Stock };
    }
    let mode = match connection.state().health() {
        Health::Open if connection.keep() => CloseMode::Kept,
        Health::Inherited => CloseMode::Silent,
        _ if connection.in_transaction() => CloseMode::RollingBack(CHECK_TIMEOUT),
        _ => CloseMode::Stock,
    };
    Connections::unregister(&connection);
    mode
}

/// After a fork. The child's end must not end the parent's sessions.
pub fn leave_kept_to_parent() {
    KeepStore::with(KeepStore::check_process);
}

/// The other tasks are gone: after a fatal error, or in the child of a fork.
pub fn abandon_connections(is_forked: bool) {
    let (survivors, leased) = (abandon_leases(is_forked), held_by_main_script());
    for connection in Connections::all() {
        let is_leased = connection.handle().object_address().is_some_and(|object| leased.contains(&object));
        // Shutdown functions find the main script's session as it was, as they do in stock PHP.
        let survives = is_leased && connection.can_survive() || survivors.iter().any(|own| own.is(&connection));
        if is_forked && (connection.is_orphaned() || connection.is_held_by_other(&Runtime::task())) {
            connection.disown();
        } else if survives {
            connection.withdraw_permit(|_| !is_forked);
        } else if !is_forked && (connection.is_orphaned() || connection.is_pooled()) {
            connection.abandon();
        }
    }
}
