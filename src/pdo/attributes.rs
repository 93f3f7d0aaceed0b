//! PDO's attributes: reading and writing them on a handle, and going back to what they were after connecting.

use std::cell::{Cell, RefCell};

use super::{connection::Connection, raw::Dbh};
use crate::zend::{Tracer, Value, sys};

pub const POOL_ENABLED: i64 = 900;
pub const POOL_MIN: i64 = 901;
pub const POOL_MAX: i64 = 902;
pub const POOL_HEALTHCHECK_INTERVAL: i64 = 903;
pub const POOL_STMT_CACHE_SIZE: i64 = 904;
pub const POOL_INIT: i64 = 905;
pub const POOL_CREDENTIALS: i64 = 906;

/// They lie between PDO's own, which end below 100, and the drivers', which start at 1000.
pub const POOL_ATTRIBUTES: [(&str, i64); 7] = [
    ("ATTR_POOL_ENABLED", POOL_ENABLED),
    ("ATTR_POOL_MIN", POOL_MIN),
    ("ATTR_POOL_MAX", POOL_MAX),
    ("ATTR_POOL_HEALTHCHECK_INTERVAL", POOL_HEALTHCHECK_INTERVAL),
    ("ATTR_POOL_STMT_CACHE_SIZE", POOL_STMT_CACHE_SIZE),
    ("ATTR_POOL_INIT", POOL_INIT),
    ("ATTR_POOL_CREDENTIALS", POOL_CREDENTIALS),
];
pub const DEFAULT_MAX: usize = 10;

pub const AUTOCOMMIT: i64 = sys::PDO_ATTR_AUTOCOMMIT as i64;
pub const EMULATE_PREPARES: i64 = sys::PDO_ATTR_EMULATE_PREPARES as i64;
pub const PERSISTENT: i64 = sys::PDO_ATTR_PERSISTENT as i64;
pub const STRINGIFY_FETCHES: i64 = sys::PDO_ATTR_STRINGIFY_FETCHES as i64;

pub fn pool_attribute_name(attribute: i64) -> Option<&'static str> {
    POOL_ATTRIBUTES.iter().find(|(_, value)| *value == attribute).map(|(name, _)| *name)
}

/// What a PDO without a pool reports.
pub fn pool_default(attribute: i64) -> Value {
    match attribute {
        POOL_ENABLED => false.into(),
        POOL_MAX => DEFAULT_MAX.into(),
        POOL_INIT | POOL_CREDENTIALS => Value::null(),
        _ => 0_i64.into(),
    }
}

/// The attributes that PDO itself keeps, as opposed to the driver.
impl Dbh {
    pub fn core(self, attribute: i64) -> Option<Value> {
        let fields = self.fields();
        Some(Value::from(match u32::try_from(attribute).ok()? {
            sys::PDO_ATTR_ERRMODE => i64::from(fields.error_mode),
            sys::PDO_ATTR_CASE => i64::from(fields.desired_case),
            sys::PDO_ATTR_DEFAULT_FETCH_MODE => i64::from(fields.default_fetch_type),
            #[cfg(php85)]
            sys::PDO_ATTR_ORACLE_NULLS => i64::from(fields.oracle_nulls),
            #[cfg(not(php85))]
            sys::PDO_ATTR_ORACLE_NULLS => i64::from(fields.oracle_nulls()),
            sys::PDO_ATTR_STRINGIFY_FETCHES => i64::from(fields.stringify()),
            sys::PDO_ATTR_STATEMENT_CLASS => return Some(self.statement_class()),
            _ => return None,
        }))
    }

    /// The value is one that `core` gave. False for an attribute of the driver.
    pub fn set_core(self, attribute: i64, value: &Value) -> bool {
        let (fields, number) = (self.fields(), value.long().unwrap_or_default());
        match u32::try_from(attribute) {
            Ok(sys::PDO_ATTR_ERRMODE) => fields.error_mode = number as _,
            Ok(sys::PDO_ATTR_CASE) => fields.desired_case = number as _,
            Ok(sys::PDO_ATTR_DEFAULT_FETCH_MODE) => fields.default_fetch_type = number as _,
            #[cfg(php85)]
            Ok(sys::PDO_ATTR_ORACLE_NULLS) => fields.oracle_nulls = number as _,
            #[cfg(not(php85))]
            Ok(sys::PDO_ATTR_ORACLE_NULLS) => fields.set_oracle_nulls(number as _),
            Ok(sys::PDO_ATTR_STRINGIFY_FETCHES) => fields.set_stringify((number != 0) as _),
            Ok(sys::PDO_ATTR_STATEMENT_CLASS) => self.set_statement_class(value),
            _ => return false,
        }
        true
    }
}

/// Attributes with their values, each at most once.
#[derive(Default)]
pub struct Settings(RefCell<Vec<(i64, Value)>>);

impl Settings {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.borrow().is_empty()
    }

    pub fn get(&self, attribute: i64) -> Option<Value> {
        self.0.borrow().iter().find(|(known, _)| *known == attribute).map(|(_, value)| value.clone())
    }

    pub fn remove(&self, attribute: i64) -> Option<Value> {
        self.0.borrow_mut().extract_if(.., |(known, _)| *known == attribute).next().map(|(_, value)| value)
    }

    pub fn set(&self, attribute: i64, value: Value) {
        let _former = self.remove(attribute);
        self.0.borrow_mut().push((attribute, value));
    }

    pub fn all(&self) -> Vec<(i64, Value)> {
        self.0.borrow().clone()
    }

    pub fn clear(&self) {
        self.0.take();
    }

    pub fn trace(&self, tracer: &Tracer) {
        self.0.try_borrow().iter().flat_map(|all| all.iter()).for_each(|(_, value)| tracer.add(value));
    }
}

#[derive(Default)]
pub struct Attributes {
    /// What the changed attributes were before.
    originals: Settings,
    /// What the constructor's options set that the driver cannot report.
    unreadable: Settings,
    /// Identifies the settings of a pooled PDO that are in force, and counts its registered callbacks that are.
    pub version: Cell<(u64, u64)>,
    pub callbacks: Cell<usize>,
}

impl Attributes {
    pub fn note_options(&self, connection: &Connection, options: &Value) {
        let options = options.entries().filter_map(|(attribute, value)| Some((attribute.long()?, value)));
        options
            .filter(|(attribute, _)| connection.driver.unreadable_attribute(*attribute).is_some())
            .for_each(|(attribute, value)| self.unreadable.set(attribute, value));
    }

    /// Remembers what the attribute was, if `change` says that it has changed it.
    pub fn changing(&self, connection: &Connection, attribute: i64, change: impl FnOnce() -> bool) -> bool {
        // Reading any other attribute of a driver could go to the server.
        const SETTABLE: [u32; 3] =
            [sys::PDO_ATTR_AUTOCOMMIT, sys::PDO_ATTR_EMULATE_PREPARES, sys::PDO_ATTR_DEFAULT_STR_PARAM];
        let is_settable =
            attribute >= sys::PDO_ATTR_DRIVER_SPECIFIC.into() || SETTABLE.map(i64::from).contains(&attribute);
        let before = (connection.dbh.core(attribute))
            .or_else(|| self.unreadable.get(attribute))
            .or_else(|| connection.driver.unreadable_attribute(attribute))
            .or_else(|| is_settable.then(|| connection.dbh.driver_attribute(attribute).1));
        let has_changed = change();
        if let Some(before) = before.filter(|_| has_changed && self.originals.get(attribute).is_none()) {
            self.originals.set(attribute, before);
        }
        has_changed
    }

    /// May go to the server.
    pub fn set(&self, connection: &Connection, attribute: i64, value: &Value) -> bool {
        self.changing(connection, attribute, || write(connection.dbh, attribute, value))
    }

    /// May go to the server.
    pub fn restore(&self, connection: &Connection, is_wanted: impl Fn(i64) -> bool) {
        for (attribute, value) in self.originals.all().into_iter().filter(|(attribute, _)| is_wanted(*attribute)) {
            self.originals.remove(attribute);
            write(connection.dbh, attribute, &value);
        }
        self.version.take();
    }

    pub fn has_changes(&self) -> bool {
        !self.originals.is_empty()
    }

    /// The attributes as they are now are what a reset goes back to.
    pub fn forget(&self) {
        self.originals.clear();
    }
}

fn write(dbh: Dbh, attribute: i64, value: &Value) -> bool {
    if !dbh.set_core(attribute, value) {
        return dbh.set_driver_attribute(attribute, value);
    }
    // The driver has a copy of this one.
    if attribute == STRINGIFY_FETCHES {
        dbh.set_driver_attribute(attribute, value);
    }
    true
}
