//! MySQL and MariaDB, through mysqlnd and pdo_mysql.

mod handle;
mod layout;
mod lending;
mod login;
mod parting;
mod protocol;
mod renewing;

pub use handle::{Mysql, is_loaded};
pub use parting::asking_for_tracking;
