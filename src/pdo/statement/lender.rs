//! What a statement needs from a pooled PDO, in order to run on the connection of whichever task executes it.

use crate::pdo::{
    connection::{Connection, Pipeline, StatementCache, Visitor, Waited},
    ffi::Dbh,
};
use crate::sql::Effects;
use crate::zend::{Result, Shared, Value};

/// A connection that a task has from a pool, and the PDO object that keeps it open.
#[derive(Clone)]
pub struct Held {
    pub connection: Shared<Connection>,
    pub object: Value,
}

/// A pooled PDO.
pub trait Lender {
    /// The calling task's use of it, which its handle shows from now on.
    fn borrower(&self) -> Shared<dyn Borrower>;
    /// The connection that the calling task has, if it has used this PDO.
    fn held(&self) -> Option<Shared<Connection>>;

    fn dbh(&self) -> Dbh<'_>;
    fn cache(&self) -> &StatementCache;
    /// Whether the reads of its tasks may share a connection.
    fn pipelines(&self) -> bool;
}

/// One task's use of a pooled PDO.
pub trait Borrower {
    fn visitor(&self) -> &Shared<Visitor>;
    fn held(&self) -> Option<Shared<Connection>>;
    /// The task keeps whatever connection it gets until `body` returns.
    fn keeping_connection(&self, body: &mut dyn FnMut() -> Waited<()>) -> Waited<()>;
    /// The connection for a statement with the effects that `classify` gives.
    fn connection(&self, classify: &dyn Fn(&Connection) -> Effects) -> Waited<Held>;
    /// As `connection`, for preparing that SQL. Where that sends nothing, it may be one that other tasks are using.
    fn connection_for_preparing(&self, sql: &[u8]) -> Waited<Held>;
    /// As `connection`, for a plain read. It is one that other tasks may be using if `pipeline` then gives something.
    fn connection_for_reading(&self, effects: Effects) -> Waited<Held>;
    fn pipeline(&self) -> Option<Shared<Pipeline>>;
    /// Comes before a statement is prepared, in case the connection is lost in that.
    fn note_attempt(&self, connection: &Connection, effects: Effects);

    /// Comes just before a statement is sent.
    fn check_statement(&self, connection: &Connection, effects: Effects) -> Result<()>;
}
