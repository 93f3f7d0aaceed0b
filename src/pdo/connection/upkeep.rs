//! What we do on a connection on our own account: finishing for destroyed statements, pinging and rolling back.

use super::{channel::Channel, unread::Leftover, waiting::Waited};
use crate::pdo::{
    driver::{Handle, Outcome},
    ffi::Part,
    rules::{Health, Plans, Record, Rows},
};
use crate::sql::Control;
use crate::zend::{engine, exception};

/// PDO takes no notice of this failure.
pub fn report_lost_write(outcome: Outcome) {
    if let Err(reason) = outcome {
        exception::warn(&format!(
            "A statement was closed before its last row, and its write was rolled back: {reason}"
        ));
    }
}

impl Channel {
    /// Does what destroyed statements have left to be done.
    #[inline]
    pub fn tidy(&self) -> Waited<()> {
        let is_due = !self.is_in_call() && (self.unread.has_leftovers() || self.has_plans_to_close());
        if !is_due {
            return Ok(());
        }
        self.finish_leftovers(true)?.into_iter().for_each(report_lost_write);
        exception::check()
    }

    /// Returns what came of each.
    #[inline(never)]
    pub(super) fn finish_leftovers(&self, closes_plans: bool) -> Waited<Vec<Outcome>> {
        let outcomes = self.call_unseen(|wire| {
            let mut outcomes = Vec::new();
            while let Some(leftover) = self.unread.next_leftover() {
                outcomes.push(leftover.part.drain(wire));
                self.discard(leftover);
            }
            if closes_plans {
                self.close_plans();
            }
            outcomes
        })?;
        self.close_plans_if_silent();
        Ok(outcomes)
    }

    /// Sends nothing that is answered.
    #[inline]
    pub(super) fn discard(&self, Leftover { part, plan }: Leftover) {
        self.free(&part);
        if let Some(plan) = plan {
            self.change_plans(|plans| plans.give_back(plan));
        }
    }

    #[inline]
    fn free(&self, part: &Part) {
        match part.rows.get() {
            // Finishing the statement would change the parent's database.
            _ if self.record().health() == Health::Inherited && self.rules().has_local_plans() => {}
            Rows::Here => part.free(),
            _ => exception::set_aside(|| engine::quietly(|| part.free())),
        }
    }

    /// The plans that the change leaves without a use are closed at once where that needs no answer, or else by the next call.
    #[inline]
    pub(super) fn change_plans<T>(&self, change: impl FnOnce(&mut Plans<Handle>) -> T) -> T {
        let result = self.update_plans(change);
        self.close_plans_if_silent();
        result
    }

    #[inline]
    fn close_plans_if_silent(&self) {
        if self.has_plans_to_close() && !self.rules().answers_closing && !self.is_in_call() {
            exception::set_aside(|| engine::quietly(|| self.close_plans()));
        }
    }

    pub(super) fn is_alive(&self) -> Waited<bool> {
        let ping = || {
            self.is_pinging.set(true);
            let is_alive = self.call_unseen(|wire| wire.driver().ping());
            self.is_pinging.set(false);
            is_alive
        };
        Ok(self.is_usable() && self.exclusively(ping)? && self.is_usable())
    }

    pub fn roll_back(&self) -> Waited<()> {
        if self.is_sandboxed() {
            return self.control_sandbox(Control::RollBack);
        }
        self.tidy()?;
        self.command("roll the transaction back", |wire| {
            if wire.driver().facts().is_busy {
                self.unread.cut(Some(wire));
            }
            wire.driver().roll_back()
        })
    }

    /// PHP is about to free the handle, or has connected it anew.
    pub(super) fn close(&self) {
        self.unread.cut(None);
        while let Some(leftover) = self.unread.next_leftover() {
            self.discard(leftover);
        }
        self.change_plans(Plans::forget);
        self.update(Record::free);
        self.close_plans();
    }
}
