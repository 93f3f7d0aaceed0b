//! Taking charge of the statements that a plain PDO has made.

use super::Statement;
use crate::pdo::{
    connection::Connection,
    driver::Refusal,
    ffi::{Stmt, WrappedStmt},
};
use crate::runtime::Runtime;
use crate::sql::Effects;
use crate::zend::{Result, Shared};

/// `None` for a statement that the PDO made before its constructor was called again.
fn adopt<'a>(
    stmt: Stmt<'a>,
    connection: &Shared<Connection>,
    epoch: u64,
) -> std::result::Result<Option<(WrappedStmt<'a>, &'a Statement)>, Refusal> {
    let wrapped = WrappedStmt::adopt(stmt, connection.handle(), Statement::new(connection.clone(), epoch, None))?;
    let adopted = wrapped.and_then(|wrapped| Some((wrapped, wrapped.hooks::<Statement>()?)));
    if let Some((wrapped, statement)) = adopted.filter(|_| stmt.was_executed() && epoch == connection.epoch()) {
        statement.note_rows(wrapped, connection, true, false, connection.unread.has_wanted());
    }
    Ok(adopted)
}

/// The call that has made it, with those effects, is about to return.
pub fn adopt_made(stmt: Stmt, connection: &Shared<Connection>, effects: Effects) -> Result<()> {
    adopt(stmt, connection, connection.epoch()).map_err(Refusal::throw)?;
    if let Some(statement) = WrappedStmt::find(stmt).and_then(WrappedStmt::hooks::<Statement>)
        && effects.contains(Effects::RUNS)
    {
        statement.effects.set(Some(effects));
        statement.owners.borrow_mut().claim_results(&Runtime::task());
    }
    Ok(())
}

#[cold]
pub fn adopt_unseen(stmt: Stmt, connection: &Shared<Connection>) -> std::result::Result<(), Refusal> {
    // The constructor of a statement class runs before the call that makes it has returned.
    if connection.is_in_call() && !connection.is_held_by_other(&Runtime::task()) {
        return adopt(stmt, connection, connection.epoch()).map(drop);
    }
    adopt(stmt, connection, 0)?.inspect(|(_, statement)| statement.is_unseen.set(true));
    Ok(())
}

impl Statement {
    /// Whatever was done with it before anyone watched, the main script did.
    #[inline]
    pub(super) fn catch_up(&self, stmt: Stmt) {
        if self.is_unseen.take() {
            let (runtime, mut owners) = (Runtime::get(), self.owners.borrow_mut());
            if stmt.was_executed() {
                owners.claim_results(runtime.main());
            }
            if stmt.has_bindings() {
                owners.claim_bindings(runtime.main());
            }
        }
    }
}
