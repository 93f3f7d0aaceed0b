//! What a pool connects to: the first four arguments of `Pool::pdo()` and of PDO's constructor.

use std::ffi::CString;

use super::init::InitOption;
use crate::pdo::{
    driver::DriverKind,
    ffi::{PERSISTENT, is_core_attribute},
    rules::{dsn, options},
};
use crate::zend::{Args, Array, Callable, Class, Result, Slot, Tracer, Value, engine, exception, ini};

/// The user and the password.
pub type Login = (Value, Value);

pub struct ConnectArgs {
    dsn: Value,
    user: Value,
    password: Value,
    options: Slot<Value>,
    credentials: Slot<Callable>,
    pub init: Slot<InitOption>,
    keep: usize,
}

/// Keeps a DSN with a password out of the trace of whatever `body` throws.
pub fn hiding_password<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    exception::catch(body()).map_err(|exception| {
        exception.hide_arguments(|value| dsn::holds_password(&value.text()));
        exception.throw()
    })
}

/// Follows an alias from php.ini, as PDO does.
fn resolve(given: Value) -> Value {
    let text = given.as_bytes().unwrap_or_default();
    let alias = || ini::configured(&CString::new([b"pdo.dsn.", text].concat()).ok()?);
    let resolved = (!text.contains(&b':')).then(alias).flatten().unwrap_or(given);
    let folder = || Some(engine::call_function("getcwd", &[])?.ok()?.as_bytes()?.to_vec());
    dsn::anchored(resolved.as_bytes().unwrap_or_default(), folder).map_or(resolved, |text| Value::bytes(&text))
}

/// An option that is a number of at least `least`. Settings often come from the environment, as strings.
pub fn number(args: Args, value: Option<Value>, attribute: i64, least: u8, is_whole: bool) -> Result<Option<f64>> {
    let Some(value) = value.filter(|value| !value.is_null()) else { return Ok(None) };
    let (name, kind) =
        (options::name_of(attribute).unwrap_or_default(), if is_whole { "an integer" } else { "a number" });
    let number =
        value.long().map(|whole| whole as f64).or_else(|| value.double()).or_else(|| value.text().trim().parse().ok());
    match number.filter(|number| !is_whole || number.fract() == 0.0) {
        None => {
            let problem = format!("must have {kind} for PDO::{name}, {} given", value.type_name());
            Err(args.error(&exception::TYPE_ERROR, 3, &problem))
        }
        Some(number) if number >= least.into() => Ok(Some(number)),
        Some(_) => {
            Err(args.value_error(3, &format!("must have {kind} greater than or equal to {least} for PDO::{name}")))
        }
    }
}

impl ConnectArgs {
    pub fn parse(args: Args, options: Value) -> Result<Self> {
        let given = |attribute| options.at(attribute).filter(|value| !value.is_null());
        let refuse = |attribute, wanted, reason| {
            let name = options::name_of(attribute).unwrap_or_default();
            args.error(&exception::TYPE_ERROR, 3, &format!("must have {wanted} for PDO::{name}, {reason}"))
        };
        let credentials = given(options::CREDENTIALS).map(|value| {
            Callable::resolve(&value)?.map_err(|reason| refuse(options::CREDENTIALS, "a valid callback", reason))
        });
        let credentials = credentials.transpose()?;
        let init = given(options::INIT).map(|value| match Callable::resolve(&value)? {
            Ok(hook) => Ok(InitOption::Hook(hook)),
            Err(_)
                if value.is_array()
                    && value.entries().all(|(_, sql)| sql.as_bytes().is_some_and(|sql| !sql.contains(&0))) =>
            {
                // The array may hold references.
                Ok(InitOption::Statements(value.entries().map(|(_, sql)| sql).collect::<Array>().into()))
            }
            Err(reason) => Err(refuse(options::INIT, "a valid callback or a list of SQL strings", reason)),
        });
        let keep = number(args, given(options::KEEP), options::KEEP, 0, true)?.map_or(0, |count| count as usize);
        Ok(Self {
            keep,
            dsn: resolve(args.string(0)?),
            user: args.nullable(1, Args::string)?.into(),
            password: args.nullable(2, Args::string)?.into(),
            init: init.transpose()?.into(),
            credentials: credentials.into(),
            options: Some(options).into(),
        })
    }

    pub fn dsn(&self) -> &[u8] {
        self.dsn.as_bytes().unwrap_or_default()
    }

    /// `None` unless its driver is one that we support.
    pub fn kind(&self) -> Option<&'static DriverKind> {
        DriverKind::named(dsn::split(self.dsn())?.0).ok()
    }

    /// Whether the database is in this process, and no server.
    pub fn is_local(&self) -> bool {
        self.kind().is_some_and(|kind| kind.rules.prepares_locally())
    }

    pub fn option(&self, attribute: i64) -> Option<Value> {
        self.options.get()?.at(attribute)
    }

    /// PDO takes any string that is not a number as the name of a persistent connection.
    pub fn is_persistent(&self) -> bool {
        self.option(PERSISTENT).is_some_and(|value| value.is_truthy())
    }

    pub fn keep(&self) -> usize {
        self.keep
    }

    /// An array or null.
    pub fn given_options(&self) -> Value {
        self.options.get().unwrap_or_default()
    }

    pub fn options(&self) -> Vec<(i64, Value)> {
        let all = self.given_options().entries();
        all.filter_map(|(attribute, value)| Some((attribute.long()?, value))).collect()
    }

    pub fn init_list(&self) -> Vec<Box<[u8]>> {
        let Some(InitOption::Statements(list)) = self.init.get() else { return Vec::new() };
        list.entries().map(|(_, sql)| sql.as_bytes().unwrap_or_default().into()).collect()
    }

    pub fn has_init_hook(&self) -> bool {
        matches!(self.init.get(), Some(InitOption::Hook(_)))
    }

    /// `None` if a callable gives it.
    pub fn fixed_login(&self) -> Option<Login> {
        (!self.credentials.is_some()).then(|| (self.user.clone(), self.password.clone()))
    }

    pub fn login(&self) -> Result<Login> {
        let Some(credentials) = self.credentials.get() else { return Ok((self.user.clone(), self.password.clone())) };
        let pair = credentials.call(&[])?;
        let part = |index| pair.at(index).filter(|part| pair.count() == 2 && (part.is_string() || part.is_null()));
        part(0).zip(part(1)).ok_or_else(|| {
            exception::TYPE_ERROR.throw(
                "PDO::ATTR_POOL_CREDENTIALS must return a list of two values, the user and the password, each a string or null",
            )
        })
    }

    /// A new, plain PDO of that class. With a name it can be kept, and has none of the attributes that PDO itself keeps.
    pub fn connect(&self, class: &Class, (user, password): Login, name: Option<Value>) -> Result<Value> {
        let mut options = Array::copy_of(&self.given_options());
        for (attribute, _) in self.options() {
            if options::name_of(attribute).is_some() || name.is_some() && is_core_attribute(attribute) {
                options.remove(attribute);
            }
        }
        if let Some(name) = name {
            options.set(&PERSISTENT.into(), name);
        } else if ini::keeps_pdo() {
            options.set(&options::ENABLED.into(), false);
        }
        let object = class.instantiate()?;
        hiding_password(|| object.call_method("__construct", &[self.dsn.clone(), user, password, options.into()]))?;
        Ok(object)
    }

    pub fn trace(&self, tracer: &Tracer) {
        self.options.peek(|options| tracer.add(options));
        self.credentials.peek(|hook| tracer.add(hook.value()));
    }

    pub fn clear(&self) {
        drop((self.options.take(), self.credentials.take()));
    }
}
