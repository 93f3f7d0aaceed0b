//! MySQL and MariaDB, through mysqlnd and pdo_mysql.

mod connection;
mod layout;
mod lending;
mod login;
mod parting;
mod protocol;
mod renewing;

pub use connection::KIND;
