//! MySQL and MariaDB, through mysqlnd and pdo_mysql.

mod connection;
mod deferred_reset;
mod layout;
mod login;
mod protocol;
mod reprepare;
mod reuse;
mod riders;
mod settings;
mod wire;

pub use connection::KIND;
