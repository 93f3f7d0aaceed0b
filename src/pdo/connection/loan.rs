//! A statement's hold on one of a connection's plans.

use super::channel::Channel;
use crate::pdo::{
    driver::Handle,
    rules::{PlanId, Typing},
};
use crate::zend::{Shared, is_sweeping};

pub struct Loan {
    pub(super) channel: Shared<Channel>,
    /// `None` once something else has taken the duty to give it back.
    pub(super) plan: Option<PlanId>,
}

impl Loan {
    /// Hands a plan that a statement has made in that epoch over to its connection. `None` if it is gone already.
    pub fn of_new(channel: &Shared<Channel>, handle: Handle, epoch: u64) -> Option<Self> {
        channel.adopt_plan(handle, epoch).map(|plan| Self { channel: channel.clone(), plan: Some(plan) })
    }

    #[inline]
    pub fn is_valid(&self) -> bool {
        self.plan.is_some_and(|plan| self.channel.has_plan(plan))
    }

    pub fn is_from(&self, channel: &Channel) -> bool {
        self.channel.is(channel)
    }

    /// `None` unless a new statement can use the plan.
    #[inline]
    pub fn handle(&self) -> Option<Handle> {
        self.channel.plan(self.plan?).filter(Handle::is_available)
    }

    /// `None` once the plan is gone.
    #[inline]
    pub fn with_typing<T>(&self, access: impl FnOnce(&mut Typing) -> T) -> Option<T> {
        self.channel.update_plans(|plans| plans.typing(self.plan?).map(access))
    }

    /// Every statement that has this plan prepares again before it next runs.
    pub fn condemn(&self) {
        if let Some(plan) = self.plan {
            self.channel.change_plans(|plans| plans.condemn(plan));
        }
    }
}

impl Drop for Loan {
    #[inline]
    fn drop(&mut self) {
        if let Some(plan) = self.plan.filter(|_| !is_sweeping()) {
            self.channel.change_plans(|plans| plans.give_back(plan));
        }
    }
}
