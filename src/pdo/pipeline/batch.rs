//! Executing a PostgreSQL statement in one round trip, together with the making of its plan and the closing of others.

use super::shared::Convoy;
use crate::pdo::{
    connection::{Connection, Waited},
    driver::{Flight, Handle, Landing, Passenger},
    ffi::{Hooked, Part, Wire},
    rules::{Plans, Tolerance},
};
use crate::sql::Effects;

/// The server drops a connection that sends it a gigabyte, and any large read would hold up those behind it.
const HEAVIEST_SHARED: usize = 64 << 20;

/// Whether the statement has succeeded, and which values a plan that it has made will suit later.
pub type Arrival = (bool, Option<Box<[Tolerance]>>);

fn fly(passenger: &Passenger, mut describes: bool, mut carry: impl FnMut(bool) -> Waited<Flight>) -> Waited<Arrival> {
    loop {
        match passenger.land(carry(describes).inspect_err(|_| passenger.give_up())?) {
            Landing::Done(has_succeeded, tolerances) => return Ok((has_succeeded, tolerances)),
            Landing::Again => describes = false,
        }
    }
}

/// Whether the statement may go into a pipeline that tasks share, as it is bound now.
pub fn can_share(hooked: Hooked, connection: &Connection, effects: Effects) -> bool {
    let is_light = |wire: Wire| hooked.peek_as_passenger(&wire, |passenger| passenger.weight() <= HEAVIEST_SHARED);
    effects.is_plain_read() && connection.link().wire().and_then(is_light) == Some(true)
}

pub fn fly_shared(
    hooked: Hooked,
    connection: &Connection,
    pipeline: &Convoy,
    effects: Effects,
    describes: bool,
) -> Waited<Arrival> {
    let wire = connection.link().wire().ok_or_else(Part::session_is_gone)?;
    let execute = |passenger: &Passenger| {
        fly(passenger, describes, |describes| pipeline.carry(&wire, passenger, effects, describes))
    };
    hooked.as_passenger(&wire, execute)?.ok_or_else(Part::session_is_gone)?
}

/// The plans that a statement on a connection of its own takes along to be closed. Those that stay behind go back.
pub struct Solo<'a> {
    connection: &'a Connection,
    closing: Vec<Handle>,
}

impl<'a> Solo<'a> {
    /// `None` where the stock driver is to execute the statement. Only a pool's connections save round trips.
    #[inline]
    pub fn new(hooked: Hooked, connection: &'a Connection, effects: Effects) -> Option<Self> {
        if !connection.rules().has_pipelines || !effects.suits_pipeline() || !connection.is_pooled() {
            return None;
        }
        let needs_parsing =
            hooked.peek_as_passenger(&connection.link().wire()?, |passenger| passenger.needs_parsing())?;
        let closes = connection.has_plans_to_close() && !connection.link().facts().in_transaction;
        let closing = if closes { connection.update_plans(Plans::take_garbage) } else { Vec::new() };
        (needs_parsing || closes).then(|| Self { connection, closing })
    }

    /// `None` if the connection is in no state for it.
    pub fn fly(&mut self, hooked: Hooked, wire: &Wire, describes: bool) -> Waited<Option<Arrival>> {
        let execute = |passenger: &Passenger| {
            let carry = |describes| Ok(passenger.fly_alone(&std::mem::take(&mut self.closing), describes));
            passenger.pipe().is_ready().then(|| fly(passenger, describes, carry))
        };
        hooked.as_passenger(wire, execute)?.flatten().transpose().inspect(|_| wire.driver().close_stale_streams())
    }
}

impl Drop for Solo<'_> {
    fn drop(&mut self) {
        self.connection.update_plans(|plans| plans.postpone(std::mem::take(&mut self.closing)));
    }
}
