//! phpredis.

mod array;
mod calls;
mod history;
mod settings;
mod sharing;
mod transactions;
mod watches;

pub(super) use array::{ARRAY, array_method};
pub(super) use calls::{CLASSES, is_unfinished, method, roll_back};
pub use history::{Changes, ClientHistory};
pub use settings::restore_option;
pub use sharing::{REDIS, Stream};
pub(super) use watches::end_request as forget_watches;
