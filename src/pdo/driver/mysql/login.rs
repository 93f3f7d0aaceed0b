//! What a MySQL login sets and a reset loses: the handshake's choices, the account's limit, `init_connect`, and the script's init
//! command. A reset leaves the database and the role as they are.

use std::ffi::CString;

use super::connection::MysqlState;
use crate::libraries::mysqlnd::Mysqlnd;
use crate::pdo::driver::contract::Outcome;
use crate::sql::{Charset, Dialect, Effects, changes_in, classify};
use crate::zend::{
    Value,
    symbol::{copy, text},
};

pub(super) const TRACKING: &str = "session_track_state_change = ON";
const ASK: &str = "SELECT CAST(@@init_connect AS BINARY), @@collation_database <> \
    (SELECT default_collation_name FROM information_schema.schemata WHERE schema_name = DATABASE() LIMIT 1)";
const COUNTED: [&str; 3] = [" MAX_QUERIES_PER_HOUR ", " MAX_UPDATES_PER_HOUR ", " MAX_USER_CONNECTIONS "];
const FIND_SEQUENCE: &str =
    "SELECT 1 FROM information_schema.tables WHERE table_schema = DATABASE() AND table_type = 'SEQUENCE' LIMIT 1";

/// What the server does at a login and not at a reset.
#[derive(Clone)]
pub struct LoginEffects {
    pub loses_database_charset: bool,
    /// `init_connect`, if it runs for this user.
    pub script: Option<Vec<u8>>,
    /// The account's `MAX_STATEMENT_TIME`, on MariaDB.
    pub time_limit: Option<f64>,
    /// The account's queries or connections are limited, and MariaDB stops counting them at a reset.
    pub is_counted: bool,
    /// The session may have state that the server does not report, and no probe finds: a temporary table or a lock from the login,
    /// or the last value of a sequence.
    pub hides_state: bool,
}

pub(super) fn may_set(sql: &[u8], name: &str) -> bool {
    changes_in(sql, Dialect::Mysql, true).may_set(name)
}

impl Mysqlnd {
    pub(super) fn init_commands(&self) -> Vec<Vec<u8>> {
        // SAFETY: the connection is alive, and has that many commands.
        unsafe {
            let options = &*(*self.raw()).options;
            let command = |index| copy(*options.init_commands.add(index)).map(CString::into_bytes);
            (0..options.num_commands as usize).filter_map(command).collect()
        }
    }

    fn login_database(&self) -> Option<CString> {
        // SAFETY: the connection is alive, and has null or a C string there.
        unsafe { copy((*self.raw()).connect_or_select_db.s) }.filter(|name| !name.is_empty())
    }

    /// Whether SQL can give the session the role and the database of its login. None can leave it without a database.
    pub fn can_restore(&self, state: &MysqlState) -> bool {
        state.login_role.get().is_some() && self.login_database().is_some()
    }

    /// Comes right after a reset. `restores` asks for the role and the database too.
    pub fn repeat_login(&self, state: &MysqlState, restores: bool, commits_automatically: bool) -> Outcome {
        let known = state.login.borrow().clone();
        let login = known.map_or_else(|| self.learn_login(state), Ok)?;
        state.login.replace(Some(login.clone()));
        self.login_script(state, &login, restores, commits_automatically)
            .iter()
            .try_for_each(|sql| self.run(sql).map(drop))
    }

    /// In the order of a login.
    pub(super) fn login_script(
        &self,
        state: &MysqlState,
        login: &LoginEffects,
        restores: bool,
        commits_automatically: bool,
    ) -> Vec<Vec<u8>> {
        let raw = self.raw();
        // SAFETY: the connection is alive, and a character set's names are static.
        let names = unsafe {
            let options = &*(*raw).options;
            let chosen = (*raw).charset.as_ref().filter(|_| !options.charset_name.is_null());
            // mysqlnd asks for a character set's first collation. MariaDB takes that to mean its default, which version 11 has changed.
            chosen.map(|charset| match self.is_mariadb() {
                true => format!("NAMES {}", text(charset.name)),
                false => format!("NAMES {} COLLATE {}", text(charset.name), text(charset.collation)),
            })
        };
        let spaces = state.ignores_space.get().then(|| "sql_mode = CONCAT(@@sql_mode, ',IGNORE_SPACE')".to_owned());
        let tracking = state.is_tracked.get().then(|| TRACKING.to_owned());
        let limit = login.time_limit.map(|seconds| format!("max_statement_time = {seconds}"));
        let settings: Vec<_> = [names, spaces, tracking, limit].into_iter().flatten().collect();
        let settings = (!settings.is_empty()).then(|| format!("SET {}", settings.join(", ")).into_bytes());
        let quoted = |name: CString| name.to_bytes().split(|byte| *byte == b'`').collect::<Vec<_>>().join(&b"``"[..]);
        let choice = self
            .login_database()
            .filter(|_| restores || login.loses_database_charset)
            .map(|name| [b"USE `", &*quoted(name), b"`"].concat());
        let autocommit = (!commits_automatically).then(|| b"SET autocommit = 0".to_vec());
        let role = state.login_role.get().filter(|_| restores).cloned().flatten();
        [settings, role, choice, login.script.clone()]
            .into_iter()
            .flatten()
            .chain(self.init_commands())
            .chain(autocommit)
            .collect()
    }

    /// The one of the handshake, unless an init command names another.
    pub fn login_charset(&self) -> Charset {
        let renames = |sql: &Vec<u8>| {
            changes_in(sql, Dialect::Mysql, true).settings.iter().any(|one| &*one.name == "character_set_client")
        };
        Charset::named_in(self.init_commands().into_iter().rfind(renames).as_deref().unwrap_or(self.charset_name()))
    }

    /// Neither a reset nor logging in again does this. MySQL 5.7 has no roles, and so not the variable either.
    pub fn restore_role(&self, state: &MysqlState) -> Outcome {
        let role = if self.is_mariadb() {
            let default =
                self.run("SELECT role_name FROM information_schema.applicable_roles WHERE is_default = 'YES'")?;
            Some(default.map_or("NONE".into(), |name| format!("`{}`", name.replace('`', "``"))))
        } else {
            let row = self.rows("SHOW GLOBAL VARIABLES LIKE 'activate_all_roles_on_login'")?.pop();
            row.and_then(|mut row| row.pop()).map(|all| if all.text() == "ON" { "ALL" } else { "DEFAULT" }.into())
        };
        let sql = role.map(|role| format!("SET ROLE {role}").into_bytes());
        state.login_role.get_or_init(|| sql.clone());
        sql.map_or(Ok(()), |sql| self.run(sql).map(drop))
    }

    fn learn_login(&self, state: &MysqlState) -> Outcome<LoginEffects> {
        let row = self.rows(ASK)?.pop().unwrap_or_default();
        let script = row.first().and_then(Value::as_bytes).filter(|script| !script.trim_ascii().is_empty());
        let grants = if script.is_some() || self.is_mariadb() { self.rows("SHOW GRANTS")? } else { Vec::new() };
        let grants: Vec<_> = grants.iter().flatten().map(Value::text).collect();
        let global = || grants.iter().filter_map(|grant| grant.strip_prefix("GRANT ")?.split_once(" ON *.* TO "));
        let limit = |(_, rest): (_, &str)| rest.rsplit_once(" MAX_STATEMENT_TIME ")?.1.split(' ').next()?.parse().ok();
        let has_sequences = state.is_kept.get() && self.is_mariadb() && self.run(FIND_SEQUENCE)?.is_some();
        let makes_state = |sql: &[u8]| classify(sql, Dialect::Mysql, true).contains(Effects::SESSION);
        Ok(LoginEffects {
            hides_state: has_sequences
                || script.is_some_and(makes_state)
                || self.init_commands().iter().any(|sql| makes_state(sql)),
            loses_database_charset: row.get(1).is_some_and(Value::is_truthy),
            script: script
                .filter(|_| !global().any(|(privileges, _)| self.is_administrator(privileges)))
                .map(<[u8]>::to_vec),
            is_counted: self.is_mariadb() && global().any(|(_, rest)| COUNTED.iter().any(|limit| rest.contains(limit))),
            time_limit: global().find_map(limit),
        })
    }

    /// The server spares a user with such privileges `init_connect`. In MariaDB 11, `SUPER` lost that meaning.
    fn is_administrator(&self, privileges: &str) -> bool {
        let version = self.version();
        let major = version.trim_start_matches("5.5.5-").split('.').next().and_then(|major| major.parse::<u32>().ok());
        let counts_super = !self.is_mariadb() || major < Some(11);
        privileges.split(',').any(|privilege| match privilege.trim() {
            "ALL PRIVILEGES" | "CONNECTION_ADMIN" | "CONNECTION ADMIN" => true,
            other => other == "SUPER" && counts_super,
        })
    }
}
