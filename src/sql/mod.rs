//! What a string of SQL may do to its connection, judged from the text alone. In doubt, it makes session state.

mod arguments;
mod changes;
mod charset;
mod classify;
mod control;
mod effects;
mod lexer;
mod names;
mod outline;
mod savepoints;
mod settings;
mod stake;
#[cfg(test)]
mod tests;
mod values;
mod words;

pub use arguments::{Sequence, sequences_read, with_bound_settings};
pub use changes::{ANY_SETTING, SessionChanges, SettingChange, changes_in, changes_in_code, settings_named_in};
pub use charset::Charset;
pub use classify::classify;
pub use control::{Control, control_in};
pub use effects::Effects;
pub use lexer::Dialect;
pub use names::{NameUse, asks_for_id, names_in, needs_unused_database};
pub use outline::{Outline, outline};
pub use savepoints::{SavepointCommand, savepoints_in};
pub use settings::{PARSER_SETTINGS, changes_plans, is_plain_name, set_up_statements, sets_constants};
pub use stake::{Stake, Transaction};

pub use words::is_built_in;
