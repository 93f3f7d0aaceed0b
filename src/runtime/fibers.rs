//! The fibers that tasks run on, and those that are kept for later tasks.

use std::cell::RefCell;

use foldhash::HashMap;

use crate::zend::{
    Result, Slot,
    fiber::{Context, Fiber, FiberBody},
};

const MOST_SPARE: usize = 256;

#[derive(Default)]
pub(super) struct Fibers {
    all: RefCell<HashMap<usize, Fiber>>,
    spare: RefCell<Vec<Context>>,
    /// A fiber cannot free itself, so the next one to end does it.
    last_ended: Slot<Fiber>,
}

impl Fibers {
    /// A spare fiber, or else a new one that runs `B`.
    pub(super) fn take<B: FiberBody>(&self) -> Result<Context> {
        if let Some(context) = self.spare.borrow_mut().pop() {
            return Ok(context);
        }
        let (fiber, context) = Fiber::new::<B>()?;
        self.all.borrow_mut().insert(fiber.address(), fiber);
        Ok(context)
    }

    pub(super) fn has_enough_spare(&self) -> bool {
        self.spare.borrow().len() >= MOST_SPARE
    }

    /// The running fiber is about to switch away between two tasks.
    pub(super) fn spare_current(&self) {
        self.spare.borrow_mut().push(Context::current());
    }

    /// The running fiber is about to end. Returns the one that ended before it.
    pub(super) fn end_current(&self) -> Option<Fiber> {
        let own = self.all.borrow_mut().remove(&Context::current().address());
        self.last_ended.replace(own)
    }

    pub(super) fn take_spare(&self) -> impl Iterator<Item = Fiber> {
        self.spare.take().into_iter().filter_map(|context| self.all.borrow_mut().remove(&context.address()))
    }
}
