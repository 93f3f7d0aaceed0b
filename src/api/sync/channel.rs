//! `Async\Channel`.
//!
//! A value for a parked receiver stays in the channel until that receiver runs. So a receiver that is cancelled first loses
//! nothing, and changes no order.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

use crate::api::{COUNTABLE, count};
use crate::runtime::{Answer, Runtime, Task, Wait, WaitQueue};
use crate::zend::{
    Args, Array, Class, Field, Iterable, Native, NativeClass, Record, Result, Shared, Thrown, Tracer, Value, exception,
    handler,
};

pub static CHANNEL: NativeClass<Channel> = NativeClass::named("Async\\Channel");
static CLOSED: Class = Class::named("Async\\ChannelClosedException");
static RECEIVED: Record<2> = Record::named("Async\\Received", [("value", Field::Mixed), ("ok", Field::Bool)]);

pub struct Channel {
    runtime: Shared<Runtime>,
    capacity: usize,
    buffer: RefCell<VecDeque<Value>>,
    /// The receivers that have been woken and have not run yet, and one value for each.
    woken: RefCell<VecDeque<Shared<Task>>>,
    promised: RefCell<VecDeque<Value>>,
    /// The runtime's count of interruptions when those were last known to resume.
    checked_at: Cell<u64>,
    is_closed: Cell<bool>,
    pub(super) senders: WaitQueue,
    pub(super) receivers: WaitQueue,
}

impl Native for Channel {
    fn class() -> &'static NativeClass<Self> {
        &CHANNEL
    }

    fn free(this: Shared<Self>) {
        drop((this.buffer.take(), this.promised.take()));
    }

    fn trace(&self, tracer: &Tracer) {
        self.buffer.try_borrow().iter().flat_map(|buffer| buffer.iter()).for_each(|value| tracer.add(value));
    }

    fn show(&self) -> Array {
        let shown = Array::new()
            .with("capacity", self.capacity)
            .with("count", self.count())
            .with("closed", self.is_closed.get());
        shown.with("senders", self.senders.len()).with("receivers", self.receivers.len())
    }
}

impl Iterable for Channel {
    #[inline(always)]
    fn next(&self) -> Result<Option<Value>> {
        if self.is_quiet(&self.senders)
            && let first @ Some(_) = self.buffer.borrow_mut().pop_front()
        {
            return Ok(first);
        }
        self.receive_among_others()
    }
}

pub fn declare() {
    CLOSED.declare_subclass(&exception::RUNTIME);
    RECEIVED.declare();
    CHANNEL.register(|class| {
        class
            .implements(&COUNTABLE)
            .method(
                "__construct(int $capacity = 0)",
                handler!(|args| Channel::new(args).and_then(|new| CHANNEL.construct(args, || new))),
            )
            .method("send(mixed $value): void", handler!(send))
            .method("recv(): mixed", handler!(receive))
            .method("next(): Async\\Received", handler!(receive_record))
            .method("close(): void", handler!(|args| CHANNEL.this(args).map(|channel| channel.close())))
            .method("isClosed(): bool", handler!(|args| Ok(CHANNEL.this(args)?.is_closed.get())))
            .method("count(): int", handler!(|args| Ok(CHANNEL.this(args)?.count())))
            .iterable()
    });
    CHANNEL.make_iterable();
}

pub fn create(args: Args) -> Result<Value> {
    Channel::new(args).map(|channel| CHANNEL.wrap(channel))
}

#[inline(always)]
fn send(args: Args) -> Result<()> {
    let value = args.value(0);
    CHANNEL.with_this(args, |channel| {
        if channel.is_quiet(&channel.receivers) && !channel.is_closed.get() && channel.try_to_buffer(value) {
            Ok(())
        } else {
            channel.send_among_others(value)
        }
    })
}

#[inline(always)]
fn receive(args: Args) -> Result<Option<Value>> {
    CHANNEL.with_this(
        args,
        #[inline(always)]
        |channel| channel.next(),
    )
}

fn receive_record(args: Args) -> Result<Value> {
    let received = receive(args)?;
    let is_ok = received.is_some();
    RECEIVED.make([received.into(), is_ok.into()])
}

#[cold]
fn closed() -> Thrown {
    CLOSED.throw("Cannot send on a closed channel")
}

impl Channel {
    fn new(args: Args) -> Result<Shared<Self>> {
        let capacity = args.optional(0, count::<0>)?.unwrap_or_default();
        let (buffer, woken, promised, checked_at, is_closed, senders, receivers) = Default::default();
        Ok(Shared::new(Self {
            runtime: Runtime::get(),
            capacity,
            buffer,
            woken,
            promised,
            checked_at,
            is_closed,

            senders,
            receivers,
        }))
    }

    fn count(&self) -> usize {
        self.review_promises();
        self.buffer.borrow().len()
    }

    /// Whether only the buffer matters to a call, whose other side would wait in that queue. False tells nothing.
    #[inline(always)]
    fn is_quiet(&self, queue: &WaitQueue) -> bool {
        queue.is_empty() && self.checked_at.get() == self.runtime.interruptions()
    }

    #[inline(always)]
    fn try_to_buffer(&self, value: &Value) -> bool {
        let mut buffer = self.buffer.borrow_mut();
        let has_room = buffer.len() < self.capacity;
        if has_room {
            buffer.push_back(value.clone());
        }
        has_room
    }

    #[inline(never)]
    fn send_among_others(&self, value: &Value) -> Result<()> {
        if self.try_send(value)? {
            return Ok(());
        }
        let answer = self.senders.wait(&self.runtime, Wait::Queue("a channel to take its value"), value.clone(), || ());
        Self::sent(answer?)
    }

    #[inline(never)]
    fn receive_among_others(&self) -> Result<Option<Value>> {
        if let Some(received) = self.try_receive() {
            return Ok(received);
        }
        let answer =
            self.receivers.wait(&self.runtime, Wait::News("a value from a channel"), Value::null(), || self.revoke());
        answer.map(|answer| self.redeem(answer))
    }

    /// False if it would have to wait.
    #[inline(always)]
    pub(super) fn try_send(&self, value: &Value) -> Result<bool> {
        if self.is_closed.get() {
            return Err(closed());
        }
        self.review_promises();
        if !self.receivers.is_empty() && self.wake_receiver() {
            self.promised.borrow_mut().push_back(value.clone());
            return Ok(true);
        }
        Ok(self.try_to_buffer(value))
    }

    #[inline(always)]
    fn wake_receiver(&self) -> bool {
        let woken = self.receivers.answer(&self.runtime, Answer::Granted);
        woken.map(|(receiver, _)| self.woken.borrow_mut().push_back(receiver)).is_some()
    }

    /// The value of a receiver that will not take it must go before any later one.
    #[inline(always)]
    fn review_promises(&self) {
        if self.checked_at.get() != self.runtime.interruptions() {
            self.take_promises_back();
        }
    }

    #[cold]
    fn take_promises_back(&self) {
        self.checked_at.set(self.runtime.interruptions());
        let (kept, lost): (_, VecDeque<_>) = self.woken.take().into_iter().partition(|receiver| receiver.will_resume());
        self.woken.replace(kept);
        for receiver in lost {
            receiver.lose_grant();
            self.pass_promise_on();
        }
    }

    /// What a send comes to that has waited.
    #[inline(always)]
    pub(super) fn sent(answer: Answer) -> Result<()> {
        if answer == Answer::Taken { Ok(()) } else { Err(closed()) }
    }

    /// `None` if it would have to wait. The inner `None` is the end of a closed channel.
    #[inline(always)]
    pub(super) fn try_receive(&self) -> Option<Option<Value>> {
        self.review_promises();
        let mut buffer = self.buffer.borrow_mut();
        let mut first = buffer.pop_front();
        if !self.senders.is_empty() && (first.is_none() || buffer.len() < self.capacity) {
            let offered = self.senders.answer(&self.runtime, Answer::Taken).map(|(_, value)| value);
            match offered {
                Some(offered) if first.is_some() => buffer.push_back(offered),
                _ => first = first.or(offered),
            }
        }
        (first.is_some() || self.is_closed.get()).then_some(first)
    }

    /// What a receive comes to that has waited. After the closing, a receiver before it may still have left a value.
    #[inline(always)]
    pub(super) fn redeem(&self, answer: Answer) -> Option<Value> {
        if answer == Answer::Granted {
            self.strike_running_receiver();
            return self.promised.borrow_mut().pop_front();
        }
        self.try_receive().flatten()
    }

    /// A receiver that was promised a value has been interrupted.
    #[cold]
    pub(super) fn revoke(&self) {
        self.strike_running_receiver();
        self.pass_promise_on();
    }

    /// It is the first, unless something else had woken it earlier.
    #[inline(always)]
    fn strike_running_receiver(&self) {
        let (mut woken, id) = (self.woken.borrow_mut(), self.runtime.current_id());
        if woken.front().is_some_and(|first| first.id == id) {
            woken.pop_front();
        } else {
            woken.retain(|receiver| receiver.id != id);
        }
    }

    fn pass_promise_on(&self) {
        if !self.wake_receiver()
            && let Some(last) = self.promised.borrow_mut().pop_back()
        {
            self.buffer.borrow_mut().push_front(last);
        }
    }

    fn close(&self) {
        self.is_closed.set(true);
        self.receivers.answer_all(&self.runtime, Answer::Closed);
        self.senders.answer_all(&self.runtime, Answer::Closed);
    }
}
