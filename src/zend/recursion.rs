//! The marks that `json_encode()` and its kind leave on the arrays and objects that they are inside, to notice a cycle.
//! Another task would take them for a cycle too, so they are off while their task is parked.
//!
//! Only C frames know the marked values, so they are searched for from the call's arguments. Mostly one leads straight to the next.
//! But what `jsonSerialize()` has returned is out of sight, so the search also looks around each marked object. And it looks through
//! the whole argument of `serialize()`, which marks no objects.

use std::{cell::RefCell, collections::VecDeque};

use foldhash::HashSet;

use super::{
    Value,
    stack::{collect, gather},
    sys,
};

/// How many values the search looks at around a marked object, which may lead to all that the script has.
const REACH: usize = 2000;

/// An array or an object.
type Node = *mut sys::zend_refcounted;

fn is_entered(node: Node) -> bool {
    // SAFETY: running frames keep their nodes alive, and those keep their children alive. No PHP code runs during a search.
    unsafe { sys::ap_is_entered(node) }
}

/// The entered nodes in a node, and among that many further values around it.
fn entered_near(centre: Node, mut reach: usize) -> Vec<Node> {
    let (mut near, mut passed, mut found) = (VecDeque::from([centre]), HashSet::default(), Vec::new());
    while let Some(node) = near.pop_front() {
        let mut count = 0;
        // SAFETY: as in `is_entered`.
        let children = gather(|visit, data| count = unsafe { sys::ap_each_child(node, visit, data) });
        found.extend(children.iter().copied().filter(|child| is_entered(*child)));
        reach = reach.saturating_sub(if node == centre { 0 } else { count + 1 });
        if reach == 0 {
            break;
        }
        near.extend(children.into_iter().take(reach).filter(|child| *child != centre && passed.insert(*child)));
    }
    found
}

/// The nodes that the running code is inside. They are alive until PHP code runs again.
fn entered() -> Vec<Node> {
    let (roots, asked): (Vec<Node>, Vec<Node>) = (collect(sys::ap_each_traversed), collect(sys::ap_each_asked));
    // SAFETY: the first reads a global, and the second a node, as in `is_entered`.
    let (is_serializing, is_object) = (unsafe { sys::ap_is_serializing() }, |node| unsafe { sys::ap_is_object(node) });
    let mut seen = HashSet::default();
    let mut found: Vec<Node> = asked.iter().chain(&roots).copied().filter(|node| seen.insert(*node)).collect();
    let mut searched = 0;
    while let Some(&node) = found.get(searched) {
        searched += 1;
        let reach = match () {
            // Its method has returned nothing yet.
            () if asked.contains(&node) => 0,
            () if is_serializing && roots.contains(&node) => usize::MAX,
            () if is_object(node) || !is_entered(node) => REACH,
            () => 0,
        };
        found.extend(entered_near(node, reach).into_iter().filter(|node| seen.insert(*node)));
    }
    found.retain(|node| is_entered(*node));
    found
}

/// Those of one task.
#[derive(Default)]
pub struct RecursionMarks {
    lifted: RefCell<Vec<(Value, u32)>>,
    /// What other tasks have let go of while a traversal was inside it. Most traversals count no reference of their own.
    orphans: RefCell<Vec<Value>>,
}

impl RecursionMarks {
    pub fn is_empty(&self) -> bool {
        self.orphans.borrow().is_empty()
    }

    /// Frees what no traversal can need any more, which may run PHP code. False if there was nothing.
    pub fn release(&self) -> bool {
        !self.take_orphans().is_empty()
    }

    /// Gives up what `release` would free.
    pub fn take_orphans(&self) -> Vec<Value> {
        if self.is_empty() || is_traversing() { Vec::new() } else { self.orphans.take() }
    }

    pub fn lift(&self) {
        if !is_traversing() {
            return;
        }
        let take = |node: Node| {
            let mut value = Value::null();
            // SAFETY: the node is alive, and the value gets a reference of its own.
            unsafe {
                sys::ap_share_node(node, value.as_mut_ptr());
                let marks = sys::ap_marks(node);
                sys::ap_set_marks(node, 0);
                (value, marks)
            }
        };
        self.lifted.replace(entered().into_iter().map(take).collect());
    }

    /// Runs no PHP code.
    pub fn install(&self) {
        for (value, marks) in self.lifted.take() {
            // SAFETY: the value is a node.
            unsafe { sys::ap_set_marks(value.address() as Node, marks) };
            if value.is_last_reference() { self.orphans.borrow_mut().push(value) } else { value.drop_quietly() }
        }
    }
}

/// Whether the running code has been called by such a function.
pub fn is_traversing() -> bool {
    // SAFETY: it reads the running frames.
    unsafe { sys::ap_is_traversing() }
}
