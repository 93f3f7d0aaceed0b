//! PDO's errors: the code that a handle or a statement keeps, the driver's details, and exceptions of our own.

use std::ffi::c_char;

use crate::cooperate::{IN_DOUBT, PDO_EXCEPTION, throw_sqlstate};
use crate::pdo::rules::Rules;
use crate::zend::{Array, Exception, Thrown, Value, sys};

const CLOSED: &str = "08003";

/// A SQLSTATE as PDO stores it. It is empty until the first call.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Code(pub(super) [c_char; 6]);

impl Code {
    pub const NO_ERROR: Self = Self([48, 48, 48, 48, 48, 0]);

    pub fn of(state: &str) -> Self {
        Self(std::array::from_fn(|index| {
            state.as_bytes().get(index).filter(|_| index < 5).map_or(0, |byte| *byte as c_char)
        }))
    }

    pub fn is_empty(self) -> bool {
        self.0[0] == 0
    }

    pub fn is_error(self) -> bool {
        self != Self::NO_ERROR && !self.is_empty()
    }

    pub fn text(self) -> Value {
        Value::bytes(&self.0.map(|byte| byte as u8)[..self.0.iter().position(|byte| *byte == 0).unwrap_or(5)])
    }
}

/// Throws a `PDOException`, whatever the error mode.
#[cold]
pub fn throw(state: &str, message: &str) -> Thrown {
    throw_sqlstate(state, None, message)
}

/// For a connection that we have closed or know to be lost. It has the number by which frameworks recognise that.
#[cold]
pub fn throw_closed(rules: &Rules, message: &str) -> Thrown {
    throw_sqlstate(CLOSED, rules.number_of_loss, message)
}

/// For one of the options that we add.
#[cold]
pub fn refuse_setting(name: &str) -> Thrown {
    let remedy = "Use getPool()->configure() to change a pool's limits";
    throw("HY000", &format!("PDO::{name} can only be set in the constructor. {remedy}"))
}

/// What a driver reported.
#[derive(Clone)]
pub struct Failure {
    code: Code,
    /// The array of `errorInfo()`, perhaps with fewer than three elements.
    info: Value,
}

impl Failure {
    /// Asks the driver about its last error.
    ///
    /// # Safety
    /// The handle must be alive, and the statement null or one of that driver's.
    pub unsafe fn fetch(dbh: *mut sys::pdo_dbh_t, stmt: *mut sys::pdo_stmt_t) -> Self {
        // SAFETY: by the contract. The driver appends to the array, which is ours alone.
        unsafe {
            let code = Code(if stmt.is_null() { (*dbh).error_code } else { (*stmt).error_code });
            let mut info = Value::from([code.text()].into_iter().collect::<Array>());
            if let Some(fetch) = (*dbh).methods.as_ref().and_then(|methods| methods.fetch_err) {
                fetch(dbh, stmt, info.as_mut_ptr());
            }
            Self { code, info }
        }
    }

    /// What the pending exception says, if that is from `throw_closed` or about a write in doubt. It stays pending.
    #[cold]
    pub fn of_closed_connection() -> Option<Self> {
        let pending = Exception::take()?;
        let info = pending.value().is_a(&PDO_EXCEPTION).then(|| pending.value().property(&PDO_EXCEPTION, "errorInfo"));
        pending.throw();
        let state = info.as_ref()?.at(0)?.text();
        info.filter(|_| matches!(&*state, CLOSED | IN_DOUBT)).map(|info| Self { code: Code::of(&state), info })
    }

    pub fn code(&self) -> Code {
        self.code
    }

    pub fn state(&self) -> [u8; 5] {
        std::array::from_fn(|index| self.code.0[index] as u8)
    }

    #[cfg(mysqlnd)]
    pub fn number(&self) -> i64 {
        self.info.at(1).and_then(|number| number.long()).unwrap_or_default()
    }

    pub fn message(&self) -> String {
        self.info.at(2).unwrap_or_default().text()
    }

    /// What follows the code in `errorInfo()`, if the failure is the one that has that code.
    pub(super) fn details(failure: Option<&Self>, code: Code) -> Vec<Value> {
        let same = failure.filter(|failure| failure.code == code);
        same.iter().flat_map(|failure| failure.info.entries().skip(1)).map(|(_, detail)| detail).collect()
    }

    /// `errorInfo()` for that code.
    pub fn info(failure: Option<&Self>, code: Code) -> Array {
        let details = Self::details(failure, code).into_iter().chain(std::iter::repeat_with(Value::null));
        [code.text()].into_iter().chain(details.take(2)).collect()
    }
}
