//! phpredis.

mod array;
mod calls;
mod sharing;
mod trail;
mod transactions;
mod watches;

pub(super) use array::{ARRAY, array_method};
pub(super) use calls::{CLASSES, method};
pub use sharing::{REDIS, Stream};
pub use trail::{Marks, Trail};
pub(super) use watches::end_request as forget_watches;
