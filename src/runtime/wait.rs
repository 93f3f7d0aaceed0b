//! What a parked task waits for.

use std::fmt;

use super::now;
use crate::pool::{NEVER, Nanos, seconds};

#[derive(Clone, Copy, Default)]
pub enum Wait {
    #[default]
    Turn,
    Time(Nanos),
    Task(u64),
    Tasks(usize),
    Pool(u64),
    /// The handle, and the task that has it.
    Gate(&'static str, u64),
    /// Its turn in a queue, for what is named.
    Queue(&'static str),
    /// The key under which the lock is listed as contended.
    Lock(usize),
    /// As `Queue`, for what a signal handler may provide.
    News(&'static str),
    Signal,
    Socket(i32),
    /// Work on another thread, or anything else that has only a name.
    Thread(&'static str),
    /// A daemon between two rounds.
    Work,
}

impl fmt::Display for Wait {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Turn => out.write_str("its turn"),
            Self::Time(NEVER) => out.write_str("a delay with no end"),
            Self::Time(deadline) => write!(out, "a delay ({:.3} s left)", seconds(deadline.saturating_sub(now()))),
            Self::Task(id) => write!(out, "task #{id}"),
            Self::Tasks(count) => write!(out, "{count} tasks"),
            Self::Pool(id) => write!(out, "an object from pool #{id}"),
            Self::Gate(what, id) => write!(out, "its turn on {what}, which task #{id} is using"),
            Self::Socket(fd) => write!(out, "a socket (descriptor {fd})"),
            Self::Lock(_) => out.write_str("a lock"),
            Self::Signal => out.write_str("a signal"),
            Self::Queue(what) | Self::News(what) | Self::Thread(what) => out.write_str(what),
            Self::Work => out.write_str("its next round"),
        }
    }
}
