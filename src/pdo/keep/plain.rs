//! `async_pool.keep_pdo`: connecting a plain PDO so that it can be kept. PDO's own constructor runs either way, and so throws as in stock PHP.

use std::{cell::Cell, rc::Rc};

use super::{KeepConfig, KeepPermit, KeepStore, Resumed};
use crate::pdo::{
    connection::{Connection, Connections, Waited},
    driver::{DriverKind, Refusal},
    ffi::{Code, Constructor, Dbh, PDO, PERSISTENT, STATEMENT_CLASS, is_core_attribute, own_name},
    pool::ConnectArgs,
    rules::{ConnectionState, options},
};
use crate::pool::Nanos;
use crate::runtime::now;
use crate::zend::{Array, Shared, Value, exception, ini};

pub struct PlainKeeping<'a> {
    constructor: &'a Constructor<'a>,
    args: ConnectArgs,
    kind: &'static DriverKind,
    config: Rc<KeepConfig>,
}

impl<'a> PlainKeeping<'a> {
    /// `None` for a PDO that is left alone. PDO reports what is wrong with its arguments.
    pub fn of(constructor: &'a Constructor<'a>, given: &Value) -> Option<Self> {
        ini::keeps_pdo().then_some(())?;
        let args = constructor.args();
        let is_text = |position| args.given(position).is_none_or(|value| value.is_string());
        let is_sound = (1..=4).contains(&args.count()) && args.given(0).is_some() && (0..3).all(is_text);
        let is_ours = |(attribute, _): (Value, Value)| attribute.long().and_then(options::name_of).is_some();
        let is_new = constructor.this().as_ref().and_then(Dbh::of).is_none_or(|dbh| !dbh.is_persistent());
        (is_sound && is_new && (given.is_null() || given.is_array()) && !given.entries().any(is_ours)).then_some(())?;
        let args = exception::ignore(ConnectArgs::parse(args, given.clone())).filter(|args| !args.is_persistent())?;
        let (kind, config) = (args.kind()?, KeepConfig::of_plain(&args)?.into());
        Some(Self { constructor, args, kind, config })
    }

    /// PDO would refuse a statement class.
    fn options_with(&self, name: Value) -> Value {
        let mut options = Array::copy_of(&self.args.given_options());
        options.remove(STATEMENT_CLASS);
        options.set(&PERSISTENT.into(), name);
        options.into()
    }

    /// `connect` runs PDO's constructor with those arguments, and may wait.
    pub fn construct(&self, connect: impl FnOnce(&[Value; 4]) -> Waited<Value>) -> Waited<()> {
        let login = self.args.login()?;
        let key = self.config.key(&login);
        let has_tried = Cell::new(false);
        let arguments = |name| {
            // The connection of the last attempt has turned out to be dead.
            if has_tried.replace(true) {
                self.constructor.start_afresh()?;
            }
            Ok([self.constructor.args().value(0).clone(), login.0.clone(), login.1.clone(), self.options_with(name)])
        };
        let attempt = || match self
            .config
            .resume(&key, &|kept| kept.adopt_by(|name| self.constructor.connect(Some(&arguments(name)?))))?
        {
            Some(resumed) => Ok((resumed.object.clone(), resumed.connection.clone(), Some(resumed))),
            None => {
                let arguments = arguments(own_name(KeepStore::with(KeepStore::new_number)))?;
                let object = self.kind.connecting_with_tracking(|| connect(&arguments))?;
                Connections::register(&object).map(|connection| (object, connection, None)).map_err(Refusal::throw)
            }
        };
        // The script may call the constructor again.
        let (object, connection, resumed) = attempt()
            .inspect_err(|_| exception::set_aside(|| drop(exception::ignore(self.constructor.start_afresh()))))?;
        let born = self.prepare(&connection, resumed)?;
        connection.permit.set(KeepPermit { config: self.config.clone(), key, born: born.into() });
        if let Some(class) = self.args.option(STATEMENT_CLASS) {
            PDO.call_on(&object, "setAttribute", &[STATEMENT_CLASS.into(), class])?;
        }
        // Only an option that goes to the driver, as ours has, gives a new PDO an error code.
        if self.args.given_options().entries().all(|(attribute, _)| attribute.long().is_none_or(is_core_attribute)) {
            connection.handle().dbh().set_code(Code::default());
        }
        Ok(())
    }

    /// Returns when it was made.
    fn prepare(&self, connection: &Shared<Connection>, resumed: Option<Resumed>) -> Waited<Nanos> {
        Connections::note_unwatched();
        connection.attributes.note_options(connection.handle(), &self.args.given_options());
        connection.update(ConnectionState::start_clean);
        KeepStore::with(KeepStore::plain_cache).serve(connection);
        let Some(resumed) = resumed else {
            return connection.call_unseen(|guard| guard.driver().prepare_for_pool(true)).map(|()| now());
        };
        connection.settings.originals.replace(resumed.originals);
        // The arguments of a statement class may hold the PDO itself.
        let has_class = self.args.option(STATEMENT_CLASS).is_some();
        connection.unconfirmed.set(if has_class { self.options_with(false.into()) } else { self.args.given_options() });
        Ok(resumed.born)
    }
}
