//! Waiting on several channels, of which exactly one fires.

use super::channel::{CHANNEL, Channel};
use crate::api::duration;
use crate::pool::{NEVER, Nanos};
use crate::runtime::{Runtime, Wait, WaitQueue, now};
use crate::zend::{Args, Field, Native, NativeClass, Record, Result, Shared, Slot, Tracer, Value, exception, handler};

static CASE: NativeClass<SelectCase> = NativeClass::named("Async\\SelectCase");
static SELECTED: Record<5> = Record::named(
    "Async\\Selected",
    [
        ("index", Field::Int),
        ("value", Field::Mixed),
        ("ok", Field::Bool),
        ("channel", Field::ObjectOrNull("Async\\Channel")),
        ("isSend", Field::Bool),
    ],
);

struct SelectCase {
    channel: Slot<Value>,
    /// What it sends.
    offer: Slot<Value>,
}

struct Case {
    key: i64,
    object: Value,
    channel: Shared<Channel>,
    offer: Option<Value>,
}

impl Native for SelectCase {
    fn class() -> &'static NativeClass<Self> {
        &CASE
    }

    fn free(this: Shared<Self>) {
        drop((this.channel.take(), this.offer.take()));
    }

    fn trace(&self, tracer: &Tracer) {
        [&self.channel, &self.offer].iter().for_each(|slot| _ = slot.peek(|value| tracer.add(value)));
    }
}

pub fn declare() {
    SELECTED.declare();
    CASE.register(|class| {
        class
            .method("static recv(Async\\Channel $ch): Async\\SelectCase", handler!(new_case))
            .method("static send(Async\\Channel $ch, mixed $value): Async\\SelectCase", handler!(new_case))
    });
}

fn new_case(args: Args) -> Result<Value> {
    let channel = Some(args.object(0, &CHANNEL)?).into();
    Ok(CASE.wrap(Shared::new(SelectCase { channel, offer: args.get(1).cloned().into() })))
}

pub fn whenever(args: Args) -> Result<Option<Value>> {
    if args.array(0)?.count() == 0 {
        return Err(args.value_error(0, "must not be empty"));
    }
    select(args, 0, NEVER)
}

pub fn at_once(args: Args) -> Result<Option<Value>> {
    select(args, 0, 0)
}

pub fn within(args: Args) -> Result<Option<Value>> {
    select(args, 1, duration(args, 0)?)
}

fn cases_of(args: Args, position: usize) -> Result<Vec<Case>> {
    let read = |(key, entry): (Value, Value)| {
        let key = key.long().ok_or_else(|| args.value_error(position, "must have only int keys"))?;
        let (object, offer) =
            CASE.unwrap(&entry).map_or((entry.clone(), None), |case| (case.channel.get().into(), case.offer.get()));
        let problem =
            || format!("must contain only Async\\SelectCase and Async\\Channel objects, {} given", entry.type_name());
        let channel =
            CHANNEL.unwrap(&object).ok_or_else(|| args.error(&exception::TYPE_ERROR, position, &problem()))?;
        Ok(Case { key, object, channel, offer })
    };
    args.array(position)?.entries().map(read).collect()
}

fn select(args: Args, position: usize, limit: Nanos) -> Result<Option<Value>> {
    let cases = Shared::new(cases_of(args, position)?);
    for case in cases.iter() {
        let fired = match &case.offer {
            Some(offer) => case.channel.try_send(offer)?.then_some(None),
            None => case.channel.try_receive(),
        };
        if let Some(received) = fired {
            return case.report(received);
        }
    }
    if limit == 0 {
        return Ok(None);
    }
    let wait = (Wait::News("one of the channels of a select"), now().saturating_add(limit));
    let place = |index: usize| match &cases[index] {
        Case { channel, offer: Some(offer), .. } => (&channel.senders, offer.clone()),
        Case { channel, offer: None, .. } => (&channel.receivers, Value::null()),
    };
    let answered =
        WaitQueue::wait_in_any(&Runtime::get(), cases.len(), place, wait, |index| cases[index].channel.revoke());
    let Some((index, answer)) = answered? else { return Ok(None) };
    let case = &cases[index];
    case.report(if case.offer.is_some() { Channel::sent(answer).map(|()| None)? } else { case.channel.redeem(answer) })
}

impl Case {
    fn report(&self, received: Option<Value>) -> Result<Option<Value>> {
        let (is_send, has_received) = (self.offer.is_some(), received.is_some());
        SELECTED
            .make([
                self.key.into(),
                received.into(),
                (is_send || has_received).into(),
                self.object.clone(),
                is_send.into(),
            ])
            .map(Some)
    }
}
