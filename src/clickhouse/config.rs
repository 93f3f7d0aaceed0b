//! The client's configuration.

use std::{cell::RefCell, net::Ipv6Addr, sync::Arc};

use super::{http::Servers, settings::Settings, tls::tls_config};
use crate::zend::{Args, Array, Result, Value};

const KEYS: [&str; 12] = [
    "host",
    "hosts",
    "port",
    "database",
    "user",
    "password",
    "tls",
    "tls_verify",
    "tls_ca",
    "compression",
    "settings",
    "pool",
];

pub struct Config {
    pub servers: Arc<Servers>,
    pub max: usize,
    pub settings: Settings,
    /// The time zone that the server has last named as its own.
    pub zone: RefCell<Option<String>>,
}

/// Settings often come from the environment, as strings.
pub fn whole<T: TryFrom<i64>>(value: &Value) -> Option<T> {
    value.long().or_else(|| value.text().parse().ok()).filter(|number| *number > 0)?.try_into().ok()
}

/// As a URL has it.
fn host_of(text: &str) -> Option<String> {
    let is_name = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte));
    let address = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(text).parse::<Ipv6Addr>();
    if is_name { Some(text.to_owned()) } else { address.ok().map(|address| format!("[{address}]")) }
}

/// From a host, which may have its own port.
fn address_of(text: &str, port: u16) -> Option<String> {
    let with_port = || text.rsplit_once(':').and_then(|(host, port)| Some((host_of(host)?, whole(&port.into())?)));
    host_of(text).map(|host| (host, port)).or_else(with_port).map(|(host, port)| format!("{host}:{port}"))
}

impl Config {
    pub fn parse(args: Args, config: &Value) -> Result<Self> {
        args.check_keys(0, config, &KEYS)?;
        // These go into a URL and into headers.
        let text = |key| {
            args.setting(0, config, key, "text without control characters", |value| {
                Some(str::from_utf8(value.as_bytes()?).ok()?.to_owned()).filter(|text| !text.contains(char::is_control))
            })
        };
        let flag = |key| args.setting(0, config, key, "true or false", |value| value.bool());
        let host = args.setting(0, config, "host", "a host name or an IP address", |value| host_of(&value.text()))?;
        let is_encrypted = flag("tls")?.unwrap_or(false);
        let port = args
            .setting(0, config, "port", "a number from 1 to 65535", whole::<u16>)?
            .unwrap_or(if is_encrypted { 8443 } else { 8123 });
        let pool = args
            .setting(0, config, "pool", "an array", |value| value.is_array().then(|| value.clone()))?
            .unwrap_or_default();
        args.check_keys(0, &pool, &["max"])?;
        let compression = |value: &Value| {
            value.bool().or_else(|| {
                ["none", "lz4"].iter().position(|name| value.text().eq_ignore_ascii_case(name)).map(|index| index == 1)
            })
        };
        let tls = tls_config(is_encrypted, flag("tls_verify")?.unwrap_or(true), text("tls_ca")?);
        let hosts =
            args.setting(0, config, "hosts", "a list of one or more hosts, each with or without a port,", |list| {
                list.entries()
                    .map(|(_, host)| address_of(&host.text(), port))
                    .collect::<Option<Vec<_>>>()
                    .filter(|all| !all.is_empty())
            })?;
        if host.is_some() && hosts.is_some() {
            return Err(args.value_error(0, "must not have both \"host\" and \"hosts\""));
        }
        let settings = Settings::parse(args, 0, config)?;
        // With one token for all inserts, the server would drop every one after the first.
        if let Some(name) = ["query_id", Settings::TOKEN].into_iter().find(|name| settings.get(name).is_some()) {
            return Err(args.value_error(
                0,
                &format!("cannot set \"{name}\" for all requests. Give it to the one that it is for"),
            ));
        }
        let servers = Servers {
            addresses: hosts.unwrap_or_else(|| vec![format!("{}:{port}", host.as_deref().unwrap_or("127.0.0.1"))]),
            database: text("database")?,
            user: text("user")?,
            password: text("password")?,
            is_encrypted,
            tls: tls.map_err(|error| {
                args.value_error(0, &format!("must have a file of PEM certificates for \"tls_ca\": {error}"))
            })?,
            compresses: args
                .setting(0, config, "compression", "true, false, \"lz4\" or \"none\"", compression)?
                .unwrap_or(false),
        };
        let max = args.setting(0, &pool, "max", "a number of at least 1", whole)?.unwrap_or(10);
        Ok(Self { servers: servers.into(), max, settings, zone: RefCell::default() })
    }

    /// For `var_dump()`, so without the password.
    pub fn overview(&self) -> Array {
        let servers = &self.servers;
        let overview =
            Array::new().with("address", &*servers.addresses.join(", ")).with("database", servers.database.as_deref());
        overview.with("user", servers.user.as_deref()).with("tls", servers.is_encrypted)
    }
}
