//! The client's configuration, and the HTTP client that one connection gets from it.

use std::{sync::Arc, time::Duration};

use hyper_util::{client::legacy, rt::TokioExecutor};
use rustls::{
    DigitallySignedStruct, SignatureScheme,
    client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    crypto::{self, WebPkiSupportedAlgorithms},
    pki_types::{CertificateDer, ServerName, UnixTime, pem::PemObject},
};

use crate::zend::{Args, Result, Value};

const KEYS: [&str; 10] =
    ["host", "port", "database", "user", "password", "tls", "tls_verify", "tls_ca", "compression", "pool"];
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Just under the server's default, so that no request meets a connection that is being closed.
const KEEP_ALIVE: Duration = Duration::from_secs(9);

pub struct Config {
    /// Host and port.
    pub address: String,
    pub max: usize,
    database: Option<String>,
    user: Option<String>,
    password: Option<String>,
    is_encrypted: bool,
    tls: rustls::ClientConfig,
    compresses: bool,
}

pub fn check_keys(args: Args, position: usize, array: &Value, known: &[&str]) -> Result<()> {
    let Some((key, _)) = array.entries().find(|(key, _)| !known.contains(&&*key.text())) else { return Ok(()) };
    let key = key.long().map_or_else(|| key.text(), |index| index.to_string());
    Err(args.value_error(position, &format!("has an unknown key \"{key}\". The keys are {}", known.join(", "))))
}

fn setting<T>(
    args: Args,
    array: &Value,
    key: &str,
    expected: &str,
    read: impl Fn(&Value) -> Option<T>,
) -> Result<Option<T>> {
    let value = array.field(key).filter(|value| !value.is_null());
    value
        .map(|value| read(&value).ok_or_else(|| args.value_error(0, &format!("must have {expected} for \"{key}\""))))
        .transpose()
}

/// Settings often come from the environment, as strings.
fn whole<T: TryFrom<i64>>(value: &Value) -> Option<T> {
    value.long().or_else(|| value.text().parse().ok()).filter(|number| *number > 0)?.try_into().ok()
}

impl Config {
    pub fn parse(args: Args, config: &Value) -> Result<Self> {
        check_keys(args, 0, config, &KEYS)?;
        // These go into a URL and into headers.
        let text = |key| {
            setting(args, config, key, "text without control characters", |value| {
                Some(str::from_utf8(value.as_bytes()?).ok()?.to_owned()).filter(|text| !text.contains(char::is_control))
            })
        };
        let flag = |key| setting(args, config, key, "true or false", |value| value.bool());
        let host = setting(args, config, "host", "a host name or an IP address", |value| match value.text() {
            host if host.parse::<std::net::Ipv6Addr>().is_ok() => Some(format!("[{host}]")),
            host => Some(host).filter(|host| {
                !host.is_empty() && host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte))
            }),
        })?;
        let is_encrypted = flag("tls")?.unwrap_or(false);
        let port = setting(args, config, "port", "a number from 1 to 65535", whole::<u16>)?
            .unwrap_or(if is_encrypted { 8443 } else { 8123 });
        let pool = setting(args, config, "pool", "an array", |value| value.is_array().then(|| value.clone()))?
            .unwrap_or_default();
        check_keys(args, 0, &pool, &["max"])?;
        let compression = |value: &Value| {
            value.bool().or_else(|| {
                ["none", "lz4"].iter().position(|name| value.text().eq_ignore_ascii_case(name)).map(|index| index == 1)
            })
        };
        let tls = tls_config(is_encrypted, flag("tls_verify")?.unwrap_or(true), text("tls_ca")?);
        Ok(Self {
            address: format!("{}:{port}", host.as_deref().unwrap_or("127.0.0.1")),
            max: setting(args, &pool, "max", "a number of at least 1", whole)?.unwrap_or(10),
            database: text("database")?,
            user: text("user")?,
            password: text("password")?,
            is_encrypted,
            tls: tls.map_err(|error| {
                args.value_error(0, &format!("must have a file of PEM certificates for \"tls_ca\": {error}"))
            })?,
            compresses: setting(args, config, "compression", "true, false, \"lz4\" or \"none\"", compression)?
                .unwrap_or(false),
        })
    }

    /// A client with one socket of its own, opened by its first request.
    pub fn client(&self) -> clickhouse::Client {
        let mut tcp = legacy::connect::HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_keepalive(Some(Duration::from_secs(60)));
        tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
        let connector = hyper_rustls::HttpsConnectorBuilder::new()
            .with_tls_config(self.tls.clone())
            .https_or_http()
            .enable_http1()
            .wrap_connector(tcp);
        let http = legacy::Client::builder(TokioExecutor::new())
            .pool_max_idle_per_host(1)
            .pool_idle_timeout(KEEP_ALIVE)
            .build(connector);
        let mut client = clickhouse::Client::with_http_client(http)
            .with_url(format!("{}://{}", if self.is_encrypted { "https" } else { "http" }, self.address))
            .with_compression(if self.compresses {
                clickhouse::Compression::Lz4
            } else {
                clickhouse::Compression::None
            })
            .with_user(self.user.as_deref().unwrap_or("default"));
        if let Some(password) = &self.password {
            client = client.with_password(password);
        }
        self.database.iter().fold(client, clickhouse::Client::with_database)
    }
}

fn tls_config(
    is_used: bool,
    verifies: bool,
    ca: Option<String>,
) -> std::result::Result<rustls::ClientConfig, Box<dyn std::error::Error>> {
    #[allow(deprecated, reason = "ring builds without CMake")]
    let provider = crypto::ring::default_provider();
    let (algorithms, mut roots) = (provider.signature_verification_algorithms, rustls::RootCertStore::empty());
    let builder = rustls::ClientConfig::builder_with_provider(provider.into()).with_safe_default_protocol_versions()?;
    if !verifies {
        return Ok(builder
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(AnyCertificate(algorithms)))
            .with_no_client_auth());
    }
    if let Some(ca) = ca {
        CertificateDer::pem_file_iter(ca)?
            .try_for_each(|certificate| Ok::<_, Box<dyn std::error::Error>>(roots.add(certificate?)?))?;
        (!roots.is_empty()).then_some(()).ok_or("it has none")?;
    } else if is_used {
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    }
    Ok(builder.with_root_certificates(roots).with_no_client_auth())
}

/// For `tls_verify => false`.
#[derive(Debug)]
struct AnyCertificate(WebPkiSupportedAlgorithms);

type Verdict<T> = std::result::Result<T, rustls::Error>;

impl ServerCertVerifier for AnyCertificate {
    fn verify_server_cert(
        &self,
        _: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Verdict<ServerCertVerified> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        crypto::verify_tls12_signature(message, certificate, signed, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        crypto::verify_tls13_signature(message, certificate, signed, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}
