//! What a string of SQL may do to its connection, judged from the text alone. In doubt, it makes session state.

mod arguments;
mod classify;
mod control;
mod effects;
mod lexer;
mod stake;
#[cfg(test)]
mod tests;
mod words;

pub use arguments::{Sequence, cast_parameters, sequences_read};
pub use classify::classify;
pub use control::{Control, control_in};
pub use effects::Effects;
pub use lexer::Dialect;
pub use stake::{Stake, Transaction};
