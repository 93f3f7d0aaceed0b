//! phpredis.

mod array;
mod calls;
mod history;
mod sharing;
mod transactions;
mod watches;

pub(super) use array::{ARRAY, array_method};
pub(super) use calls::{CLASSES, method};
pub use history::{Changes, ClientHistory};
pub use sharing::{REDIS, Stream};
pub(super) use watches::end_request as forget_watches;
