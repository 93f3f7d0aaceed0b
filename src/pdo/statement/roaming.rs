//! What a pooled PDO's statement carries from one connection to the next.

use std::{
    borrow::Cow,
    cell::{Cell, RefCell},
};

use super::lender::Lender;
use crate::pdo::{
    connection::{Connection, Loan},
    rules::Shape,
};
use crate::zend::{Shared, Value};

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    /// The plan goes into the cache, or came from it.
    Cache,
    Own,
    /// It runs without a plan, in one round trip. If it runs again, it is worth one.
    Once,
}

pub struct Roaming {
    pub(super) lender: Shared<dyn Lender>,
    pub(super) options: Value,
    pub(super) origin: Cell<Origin>,
    pub(super) has_run: Cell<bool>,
    /// Its plan was made for another statement.
    pub(super) has_borrowed: Cell<bool>,
    /// A cached plan has not suited its values, so it makes its own from now on.
    pub(super) avoids_cache: Cell<bool>,
    /// The next execution is to replace the borrowed plan with one of its own.
    pub(super) must_renew: Cell<bool>,
    /// The shape of values for which the cache must have a plan apart.
    pub(super) variant: RefCell<Option<Shape>>,
    /// Without the cache, its plans on the other connections that it has run on.
    elsewhere: RefCell<Vec<Loan>>,
}

impl Roaming {
    pub fn new(lender: Shared<dyn Lender>, options: Value) -> Self {
        let (has_run, has_borrowed, avoids_cache, must_renew, variant, elsewhere) = Default::default();
        Self {
            lender,
            options,
            origin: Origin::Own.into(),
            has_run,
            has_borrowed,
            avoids_cache,
            must_renew,
            variant,
            elsewhere,
        }
    }

    /// The cache takes no SQL with a zero byte, so a variant's key is no statement's text.
    #[inline]
    pub fn cache_key<'a>(&self, sql: &'a [u8]) -> Cow<'a, [u8]> {
        self.variant.borrow().as_ref().map_or(sql.into(), |shape| [sql, b"\0", shape].concat().into())
    }

    pub fn keep_for_later(&self, loan: Loan) {
        self.elsewhere.borrow_mut().push(loan);
    }

    #[inline]
    pub fn take_plan_on(&self, connection: &Connection) -> Option<Loan> {
        let mut loans = self.elsewhere.take();
        loans.retain(Loan::is_valid);
        let found = loans.iter().position(|loan| loan.is_from(connection)).map(|place| loans.swap_remove(place));
        self.elsewhere.replace(loans);
        found
    }
}
