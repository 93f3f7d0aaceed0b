use crate::zend::*;
pub fn declare() {}
pub fn wrap_all() {}
pub fn abandon_connections(_: bool) {}
pub fn pool_of_connections(_: Args) -> Result<()> { Ok(()) }
