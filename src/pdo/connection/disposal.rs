//! Letting go of a statement's part and its rows, without disturbing whoever has the connection.

use super::{channel::Channel, loan::Loan, unread::Leftover, upkeep::report_lost_write, whole::Connection};
use crate::pdo::{
    ffi::Part,
    rules::{Disposal, Health, Rows, Surroundings},
};
use crate::runtime::Runtime;
use crate::sql::Effects;
use crate::zend::{Shared, exception};

impl Connection {
    /// Never fails, and waits only where that holds nobody up. The part was made in that epoch, for SQL with those effects.
    #[inline]
    pub fn dispose(&self, part: Shared<Part>, loan: Option<Loan>, epoch: u64, effects: Option<Effects>) {
        let unclaimed = part.take_new_plan().and_then(|handle| self.adopt_plan(handle, epoch));
        let plan = unclaimed.or_else(|| loan.and_then(|mut loan| loan.plan.take()));
        let rows = part.rows.get();
        let disposal = rows.disposal(self.rules(), || surroundings(self));
        if rows.are_to_come() {
            self.set_rows(&part, Rows::Cut);
        }
        let leftover = Leftover { part, plan };
        if disposal == Disposal::Free {
            self.discard(leftover);
        } else {
            self.drain(leftover, disposal, effects);
        }
        if rows.are_to_come() && self.record().health() != Health::Freed {
            self.review();
        }
    }

    #[cold]
    fn drain(&self, leftover: Leftover, disposal: Disposal, effects: Option<Effects>) {
        self.unread.leave(leftover);
        if disposal == Disposal::Drain {
            // A cancellation comes again at the task's next wait.
            exception::set_aside(|| {
                exception::ignore(self.finish_leftovers(false)).into_iter().flatten().for_each(report_lost_write)
            });
        }
        if self.unread.has_leftovers() {
            // The results that nobody has read may have begun a transaction.
            if effects.is_none_or(|effects| effects.contains(Effects::BEGINS)) || self.begins_implicitly() {
                self.update(|record| record.note(Effects::SESSION));
            }
            let channel = self.channel().clone();
            Runtime::get().clean_up_later(move || {
                // A pool can replace a connection whose rows take too long.
                let tidy = || {
                    if channel.check_timeout.is_some() {
                        channel.shielded(|| channel.tidy()).map(drop)
                    } else {
                        channel.tidy()
                    }
                };
                drop(exception::catch(channel.exclusively(tidy)));
                Ok(())
            });
        }
    }
}

fn surroundings(channel: &Channel) -> Surroundings {
    let runtime = Runtime::get();
    Surroundings {
        facts: channel.facts(),
        is_in_call: channel.is_in_call(),
        is_taken: channel.is_held_by_other(&runtime.current()),
        may_wait: runtime.can_switch() || !runtime.has_other_tasks(),
    }
}
