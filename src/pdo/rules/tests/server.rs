//! A session on a model server, with its client library. It knows nothing of `Rules`, so a wrong rule shows too.

use std::collections::{BTreeMap, BTreeSet};

use super::*;

/// How many rows every result has.
pub const ROWS: u32 = 2;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Database {
    Pgsql,
    Mysql,
    Sqlite,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Sql {
    Select,
    Insert,
    Begin,
    Commit,
    Set,
    SetLastingly,
    Alter,
    ReadId,
    ReadWarnings,
}

impl Sql {
    pub const WEIGHTED: [Self; 16] = {
        use Sql::*;
        [
            Select,
            Select,
            Insert,
            Insert,
            Insert,
            Insert,
            Begin,
            Begin,
            Commit,
            Commit,
            Set,
            SetLastingly,
            Alter,
            ReadId,
            ReadId,
            ReadWarnings,
        ]
    };

    pub fn text(self, database: Database) -> &'static [u8] {
        match (self, database) {
            (Self::Insert, _) => b"INSERT INTO t VALUES (?, ?) RETURNING a",
            (Self::Begin, _) => b"BEGIN",
            (Self::Commit, _) => b"COMMIT",
            (Self::SetLastingly, Sqlite) => b"ATTACH '' AS other",
            (Self::SetLastingly, Mysql) => b"SET ROLE other; DO GET_LOCK('a', 1)",
            (Self::Set | Self::SetLastingly, _) => b"CREATE TEMPORARY TABLE u (a int)",
            (Self::Alter, _) => b"ALTER TABLE t ADD c int",
            (Self::ReadId, Pgsql) => b"SELECT lastval()",
            (Self::ReadId, Mysql) => b"SELECT @@last_insert_id",
            (Self::ReadWarnings, Mysql) => b"SHOW WARNINGS",
            (Self::Select | Self::ReadId | Self::ReadWarnings, _) => b"SELECT a FROM t",
        }
    }
}

/// One execution. Its token names its rows, and is the id that it inserts.
#[derive(Clone, Copy)]
pub struct Request {
    pub sql: Sql,
    pub token: u64,
    pub is_buffered: bool,
    pub warns: bool,
    /// It fails after it has run.
    pub failure: Option<Staleness>,
}

pub struct Stream {
    left: u32,
    prepared: u64,
    is_write: bool,
}

#[derive(Default)]
pub struct Session {
    pub caller: Option<u64>,
    /// It must not be called: a reply is on its way to nobody, or the socket is closed or another process's.
    pub is_off_limits: bool,
    pub was_interrupted: bool,
    pub is_killed: bool,
    /// The client library learns of a kill only from a call.
    pub is_lost: bool,
    pub is_aborted: bool,
    // These four hold the task that left them.
    pub transaction: Option<u64>,
    pub state: Option<u64>,
    pub lasting_state: Option<u64>,
    pub warnings: Option<u64>,
    pub id: Option<u64>,
    /// The text of each, and the version of the schema that it was made for.
    pub all_prepared: BTreeMap<u64, (&'static [u8], u64)>,
    pub streams: BTreeMap<u64, Stream>,
    has_run: BTreeSet<u64>,
}

impl Session {
    pub fn status(&self, database: Database) -> DriverStatus {
        let is_busy = database != Sqlite && !self.streams.is_empty();
        let in_transaction = self.transaction.is_some() && !(is_busy && database == Pgsql);
        if self.is_lost { DriverStatus::LOST } else { DriverStatus { is_lost: false, in_transaction, is_busy } }
    }

    /// Whether a statement would be accepted.
    pub fn admit(&self, database: Database) -> Result<()> {
        if self.is_aborted || self.status(database).is_busy { Err(Error::Server(Staleness::Fresh)) } else { Ok(()) }
    }

    pub fn execute(&mut self, world: &World, task: &Task, prepared: u64, request: Request) -> Result<()> {
        let (database, Request { sql, token, .. }) = (world.database, request);
        let (text, schema) = *self.all_prepared.get(&prepared).expect("3: a plan was used after it had gone");
        assert_eq!(text, sql.text(database), "3: a statement got another's plan");
        let owners = [self.transaction, self.state, self.lasting_state];
        assert!(owners.iter().flatten().all(|owner| *owner == task.id), "4: a task met what another had begun");
        assert!(self.transaction.is_some() || !task.expects_transaction.get(), "4: a transaction went unnoticed");
        assert!(self.state.is_some() || !task.expects_state.get(), "4: session state went unnoticed");
        self.is_aborted &= sql != Sql::Commit || !self.streams.is_empty();
        self.admit(database)?;
        assert!(
            self.streams.values().all(|stream| stream.prepared != prepared),
            "3: a plan serves two results at once"
        );
        if schema != world.schema.get() && database != Sqlite && matches!(sql, Sql::Select | Sql::Insert) {
            return self.fail(database, task, Staleness::Refused);
        }
        assert!(self.has_run.insert(token), "5: a statement ran twice");
        if let Some(staleness) = request.failure {
            return self.fail(database, task, staleness);
        }
        // Only a statement that uses a table clears MySQL's warnings.
        if request.warns || matches!(sql, Sql::Select | Sql::Insert) {
            self.warnings = request.warns.then_some(task.id);
        }
        match sql {
            Sql::Insert => {
                self.id = Some(token);
                task.last_id.set(self.id);
            }
            Sql::Begin => self.transaction = Some(task.id),
            Sql::Commit => self.transaction = None,
            Sql::Set => self.state = Some(task.id),
            Sql::SetLastingly if database == Pgsql => self.state = Some(task.id),
            Sql::SetLastingly => (self.state, self.lasting_state) = (Some(task.id), Some(task.id)),
            Sql::Alter => world.schema.set(token),
            Sql::ReadId if database == Pgsql && self.id.is_none() => self.fail(database, task, Staleness::Fresh)?,
            Sql::Select | Sql::ReadId | Sql::ReadWarnings => {}
        }
        if !request.is_buffered {
            self.streams.insert(token, Stream { left: ROWS, prepared, is_write: sql == Sql::Insert });
        }
        Ok(())
    }

    fn fail(&mut self, database: Database, task: &Task, staleness: Staleness) -> Result<()> {
        self.is_aborted = database == Pgsql && self.transaction.is_some();
        self.warnings = Some(task.id);
        Err(Error::Server(staleness))
    }

    /// Like the real drivers, it cannot tell a result that was taken away from one that is complete.
    pub fn fetch(&mut self, token: u64) -> bool {
        let has_row = self.streams.get_mut(&token).filter(|stream| stream.left > 0).map(|stream| stream.left -= 1);
        if has_row.is_none() {
            self.streams.remove(&token);
        }
        has_row.is_some()
    }

    /// Drops the rest of a result without a call.
    pub fn free_result(&mut self, database: Database, token: u64) {
        if let Some(stream) = self.streams.remove(&token).filter(|_| !self.is_lost && !self.is_off_limits) {
            assert!(database == Sqlite && !stream.is_write, "4: a reply or a write was left unfinished");
            assert_eq!(self.caller, None, "1: a result was freed under another task's call");
        }
    }

    pub fn close(&mut self, prepared: u64) {
        assert!(self.streams.values().all(|stream| stream.prepared != prepared), "3: a plan was closed under its rows");
        assert!(self.all_prepared.remove(&prepared).is_some(), "3: a plan was closed twice");
    }

    /// MySQL logs in again if it is told of lasting state. SQLite cannot undo that, and keeps its prepared statements.
    pub fn reset(&mut self, database: Database, history: Effects, closing: Option<&[u64]>) {
        (self.transaction, self.state, self.warnings, self.id, self.is_aborted) = (None, None, None, None, false);
        self.streams.clear();
        if database != Sqlite {
            self.all_prepared.retain(|prepared, _| closing.is_some_and(|closing| !closing.contains(prepared)));
            self.lasting_state.take_if(|_| history.contains(Effects::LASTING));
        }
    }
}
