//! What a client remembers of its last call, such as an error or an insert id. It is saved when the client changes hands.

use std::cell::Cell;

use super::inherited::{Heritable, Inherited, Stretch};
use crate::zend::{Shared, Slot, Value};

/// Where a client keeps it.
pub struct Place {
    /// Gets the handle, and what `put` could not put there.
    pub read: fn(&Value, Option<Value>) -> Value,
    /// False if the client cannot be made to show it.
    pub put: fn(&Value, &Value) -> bool,
}

#[derive(Default)]
struct Snapshot {
    author: Cell<Option<Stretch>>,
    /// The snapshot that is on the client has only what could not be put there.
    saved: Slot<Value>,
}

impl Heritable for Shared<Snapshot> {}

pub struct Outcome {
    own: Inherited<Shared<Snapshot>>,
    on_client: Slot<Shared<Snapshot>>,
}

impl Default for Outcome {
    fn default() -> Self {
        let first = Shared::new(Snapshot::default());
        Self { own: Inherited::new(first.clone()), on_client: Some(first).into() }
    }
}

impl Outcome {
    /// The running task has made the client, and may hand it to tasks that have no outcome of their own.
    pub(super) fn begin_set_up(&self) {
        self.own.get().author.set(Some(Stretch::now()));
    }

    fn is_on_client(&self, snapshot: &Snapshot) -> bool {
        self.on_client.is_some_and(|other| other.is(snapshot))
    }

    pub(super) fn is_in_place(&self) -> bool {
        let own = self.own.get();
        self.is_on_client(&own) && !own.saved.is_some()
    }

    /// Before a call that may change it.
    pub fn hand_over(&self, place: &Place, handle: &Value) {
        let own = self.own.get();
        let Some(last) =
            self.on_client.get().filter(|last| !last.is(&own) || last.author.get() != Some(Stretch::now()))
        else {
            return;
        };
        let mut left_out = own.saved.get();
        last.saved.set((place.read)(handle, last.saved.take()));
        if !last.is(&own) {
            left_out.take_if(|own| (place.put)(handle, own));
        }
        self.begin(left_out);
    }

    fn begin(&self, left_out: Option<Value>) {
        let new = Shared::new(Snapshot { author: Some(Stretch::now()).into(), saved: left_out.into() });
        self.own.set(new.clone());
        self.on_client.set(new);
    }

    /// What the client has now is the running task's, and the others have `former`.
    pub fn claim(&self, former: Value) {
        self.on_client.peek(|last| last.saved.set(former));
        self.begin(None);
    }

    /// After a call that has replaced it, so that the client shows all of it.
    pub fn note_replaced(&self) {
        self.on_client.peek(|own| own.saved.take());
    }

    /// Changes the running task's, which need not have the turn.
    pub fn replace(&self, place: &Place, handle: &Value, value: Value) {
        if self.is_on_client(&self.own.get()) {
            self.hand_over(place, handle);
            let left_out = Some(value).filter(|value| !(place.put)(handle, value));
            self.begin(left_out);
        } else {
            self.own.set(Shared::new(Snapshot { author: Cell::default(), saved: Some(value).into() }));
        }
    }

    /// The running task's, unless the client shows that.
    pub fn hidden(&self, place: &Place, handle: &Value) -> Option<Value> {
        let own = self.own.get();
        let saved = own.saved.get()?;
        Some(if self.is_on_client(&own) { (place.read)(handle, Some(saved)) } else { saved })
    }

    /// Makes the client show the running task's during `look`, which must not wait. Another task may be inside a call.
    pub fn showing<T>(&self, place: &Place, handle: &Value, look: impl FnOnce() -> T) -> T {
        let Some(own) = self.hidden(place, handle) else { return look() };
        preserving(place, handle, || {
            (place.put)(handle, &own);
            look()
        })
    }
}

/// For work of our own on the client, which the script must not notice.
pub fn preserving<T>(place: &Place, handle: &Value, work: impl FnOnce() -> T) -> T {
    let former = (place.read)(handle, None);
    let result = work();
    (place.put)(handle, &former);
    result
}
