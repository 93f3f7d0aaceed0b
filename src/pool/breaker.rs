//! The circuit breaker: whether a pool lets an acquire through at all.

use super::Id;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Circuit {
    #[default]
    Active,
    Inactive,
    Recovering,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Trial {
    #[default]
    None,
    Acquiring,
    Holding(Id),
}

#[derive(Default)]
pub struct Breaker {
    pub circuit: Circuit,
    trial: Trial,
}

impl Breaker {
    /// `None` refuses the acquire. `Some(true)` makes it the one trial, whose outcome goes to `trial_acquired`.
    pub fn admit(&mut self) -> Option<bool> {
        match self.circuit {
            Circuit::Active => Some(false),
            Circuit::Recovering if self.trial == Trial::None => {
                self.trial = Trial::Acquiring;
                Some(true)
            }
            _ => None,
        }
    }

    pub fn trial_acquired(&mut self, object: Option<Id>) {
        self.trial = object.map_or(Trial::None, Trial::Holding);
    }

    /// A trial lasts until its object has been reset or dropped, because only then is the outcome known.
    #[inline]
    pub(super) fn object_settled(&mut self, object: Id) {
        if self.trial == Trial::Holding(object) {
            self.trial = Trial::None;
        }
    }
}
