//! The configuration of a Redis pool, and a client that is connected by it.

use crate::cooperate::{REDIS, restore_option};
use crate::zend::{Args, Array, Class, Result, Value, exception};

pub static REDIS_EXCEPTION: Class = Class::named("RedisException");

const KEYS: [&str; 10] =
    ["host", "port", "user", "password", "database", "timeout", "read_timeout", "tls", "name", "options"];
const READ_TIMEOUT: i64 = 3;

pub struct Config {
    host: String,
    port: i64,
    /// The password, or the user and the password.
    login: Option<Value>,
    database: i64,
    /// Zero leaves it to `default_socket_timeout`.
    pub timeout: f64,
    read_timeout: f64,
    tls: Option<Value>,
    name: Option<Value>,
    options: Value,
}

impl Config {
    pub fn parse(args: Args, config: &Value) -> Result<Self> {
        args.check_keys(0, config, &KEYS)?;
        // Settings often come from the environment, as strings.
        let number = |value: &Value| {
            value.long().map(|int| int as f64).or_else(|| value.double()).or_else(|| value.text().trim().parse().ok())
        };
        let whole = |least, most| {
            move |value: &Value| number(value).filter(|number| number.fract() == 0.0 && (least..=most).contains(number))
        };
        let text = |key| {
            Ok(args
                .setting(0, config, key, "a string", |value| value.is_string().then(|| value.clone()))?
                .filter(|text| text.as_bytes() != Some(b"")))
        };
        let seconds = |key, least: f64| {
            args.setting(0, config, key, "a number of seconds", |value| {
                number(value).filter(|seconds| *seconds == least || (0.0..1e9).contains(seconds))
            })
        };
        let tls =
            args.setting(0, config, "tls", "true, false or an array of SSL context options", |value| {
                match value.bool() {
                    Some(is_on) => Some(is_on.then(|| Array::new().into())),
                    None => value.is_array().then(|| Some(Array::copy_of(value).into())),
                }
            })?;
        let host = text("host")?.map_or_else(|| "127.0.0.1".into(), |host| host.text());
        let (tls, is_path) = (tls.flatten(), host.starts_with('/'));
        if tls.is_some() && (is_path || host.contains("://") && !host.starts_with("tls") && !host.starts_with("ssl")) {
            return Err(args.value_error(0, "must not have \"tls\" with a socket's path or another scheme in \"host\""));
        }
        let port = args.setting(
            0,
            config,
            "port",
            "a number from 1 to 65535",
            whole(if is_path { -1.0 } else { 1.0 }, 65535.0),
        )?;
        let are_options = |value: &Value| {
            value.is_array()
                && value.entries().all(|(key, value)| key.is_long() && !value.is_array() && !value.is_object())
        };
        let options = args.setting(0, config, "options", "an array with Redis::OPT_* constants for keys", |value| {
            are_options(value).then(|| Array::copy_of(value).into())
        })?;
        Ok(Self {
            port: if is_path { -1 } else { port.unwrap_or(6379.0) as i64 },
            host: if tls.is_some() && !host.contains("://") { format!("tls://{host}") } else { host },
            login: match (text("user")?, text("password")?) {
                (Some(user), password) => {
                    Some([user, password.unwrap_or_else(|| "".into())].into_iter().collect::<Array>().into())
                }
                (None, password) => password,
            },
            database: args.setting(0, config, "database", "a number from 0", whole(0.0, 1e9))?.unwrap_or_default()
                as i64,
            timeout: seconds("timeout", 0.0)?.unwrap_or_default(),
            read_timeout: seconds("read_timeout", -1.0)?.unwrap_or_default(),
            tls,
            name: text("name")?,
            options: options.unwrap_or_default(),
        })
    }

    pub fn connect(&self) -> Result<Value> {
        let client = REDIS.instantiate()?;
        let call = |purpose: &str, method: &str, arguments: &[Value]| {
            if client.call_method(method, arguments)?.is_truthy() {
                return Ok(());
            }
            let error = exception::ignore(client.call_method("getLastError", &[])).filter(|error| error.is_string());
            let cause = error.map(|error| format!(": {}", error.text().trim_end_matches('\0'))).unwrap_or_default();
            Err(REDIS_EXCEPTION.throw(format!("Cannot {purpose} Redis at {}{cause}", self.host)))
        };
        let context = self.tls.iter().fold(Array::new(), |context, tls| context.with("stream", tls.clone()));
        let arguments = [
            self.host.as_str().into(),
            self.port.into(),
            self.timeout.into(),
            Value::null(),
            0_i64.into(),
            self.read_timeout.max(0.0).into(),
            context.into(),
        ];
        let set_up = || {
            call("connect to", "connect", &arguments)?;
            self.login.iter().try_for_each(|login| call("log in to", "auth", std::slice::from_ref(login)))?;
            // A server that wants a password, or has no room, says so only when it is asked something.
            match self.database {
                0 if self.login.is_none() => call("reach", "ping", &[])?,
                0 => {}
                database => call("select the database of", "select", &[database.into()])?,
            }
            self.name
                .iter()
                .try_for_each(|name| call("name the connection to", "client", &["setname".into(), name.clone()]))?;
            let set =
                |option: i64, value| call(&format!("set option {option} for"), "setOption", &[option.into(), value]);
            restore_option(&client, READ_TIMEOUT, &self.read_timeout.into())?;
            self.options.entries().try_for_each(|(option, value)| set(option.long().unwrap_or_default(), value))
        };
        exception::catch(set_up()).map(|()| client.clone()).map_err(|failure| {
            failure.hide_arguments(|value| {
                value.is_array() || self.login.as_ref().is_some_and(|login| login.as_bytes() == value.as_bytes())
            });
            failure.throw()
        })
    }
}
