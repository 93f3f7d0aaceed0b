//! One request to ClickHouse's HTTP interface. It runs on tokio's thread, and knows nothing of PHP.
//!
//! ClickHouse's own crate is not used for this, because it takes any value that looks like an error for one.

use std::{
    collections::BTreeMap,
    io::{self, Read, Seek, SeekFrom},
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use async_compression::tokio::write::{Lz4Decoder, Lz4Encoder};
use bytes::Bytes;
use futures_util::stream;
use http_body_util::{BodyExt, Full, StreamBody, combinators::UnsyncBoxBody};
use hyper::{
    Response, StatusCode,
    body::{Frame, Incoming},
    header::{ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_TYPE, USER_AGENT},
};
use hyper_util::{
    client::legacy::{self, connect::HttpConnector},
    rt::TokioExecutor,
};
use tempfile::SpooledTempFile;
use tokio::io::AsyncWriteExt;

use super::progress::Connector;

pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Just under the server's default, so that no request meets a connection that is being closed.
const KEEP_ALIVE: Duration = Duration::from_secs(9);
const CHUNK: u64 = 256 << 10;
const LONGEST_REFUSAL: usize = 1 << 20;

type Body = UnsyncBoxBody<Bytes, io::Error>;

/// Where requests go, and as whom.
pub struct Servers {
    /// Each is a host and a port.
    pub addresses: Vec<String>,
    pub database: Option<String>,
    pub user: Option<String>,
    pub password: Option<String>,
    pub is_encrypted: bool,
    pub tls: rustls::ClientConfig,
    pub compresses: bool,
}

/// A client with one socket of its own, which its first request opens.
#[derive(Clone)]
pub struct HttpClient {
    http: legacy::Client<Connector, Body>,
    awaits_head: Arc<AtomicBool>,
    servers: Arc<Servers>,
    /// Which address it uses. It stays there for as long as it can connect.
    place: Arc<AtomicUsize>,
}

#[derive(Default)]
pub struct Query {
    pub sql: String,
    /// The text of each by its name.
    pub parameters: Vec<(String, String)>,
    /// What the server calls external data: the name, the columns and the `RowBinary` of tables that only this query sees.
    pub tables: Vec<(String, String, Vec<u8>)>,
    /// In place of `RowBinaryWithNamesAndTypes`.
    pub format: Option<&'static str>,
}

pub enum Content {
    Query(Query),
    /// An `INSERT` and its rows.
    Rows(Arc<Mutex<SpooledTempFile>>),
}

pub struct Request {
    pub settings: BTreeMap<String, String>,
    pub content: Content,
}

pub enum HttpFailure {
    /// The request cannot be put into HTTP, so nothing was sent.
    Unsendable(String),
    /// No host has taken a connection, so nothing was sent.
    Unreachable(String),
    Broken(String),
    /// The text of an answer that is no result.
    Refused(String),
}

/// What the server says before the result.
#[derive(Clone, Default)]
pub struct Head {
    /// From version 25.11 on, a random word with which the server will mark an error.
    pub tag: Option<String>,
    pub summary: Option<String>,
    pub zone: Option<String>,
}

pub struct Reply {
    pub head: Head,
    body: Incoming,
    decoder: Option<Lz4Decoder<Vec<u8>>>,
}

fn causes(error: &(dyn std::error::Error + 'static)) -> String {
    let all = std::iter::successors(Some(error), |error| error.source());
    all.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

impl Query {
    fn form(&self, boundary: &str) -> Vec<u8> {
        let mut form = Vec::new();
        let mut field = |name: &str, file: &str, content: &[u8]| {
            let head = format!("--{boundary}\r\nContent-Disposition: form-data; name=\"{name}\"{file}\r\n\r\n");
            [head.as_bytes(), content, b"\r\n"].iter().for_each(|part| form.extend_from_slice(part));
        };
        field("query", "", self.sql.as_bytes());
        self.parameters.iter().for_each(|(name, text)| field(&format!("param_{name}"), "", text.as_bytes()));
        for (name, columns, rows) in &self.tables {
            field(&format!("{name}_format"), "", b"RowBinary");
            field(&format!("{name}_structure"), "", columns.as_bytes());
            field(name, &format!("; filename=\"{name}\""), rows);
        }
        form.extend(format!("--{boundary}--\r\n").bytes());
        form
    }
}

impl Request {
    pub fn of(sql: String) -> Self {
        Self { settings: BTreeMap::new(), content: Content::Query(Query { sql, ..Query::default() }) }
    }
}

impl HttpClient {
    pub fn new(servers: Arc<Servers>) -> Self {
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_keepalive(Some(Duration::from_secs(60)));
        tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
        let awaits_head = Arc::<AtomicBool>::default();
        let https = hyper_rustls::HttpsConnectorBuilder::new()
            .with_tls_config(servers.tls.clone())
            .https_or_http()
            .enable_http1()
            .wrap_connector(tcp);
        let http = legacy::Client::builder(TokioExecutor::new())
            .pool_max_idle_per_host(1)
            .pool_idle_timeout(KEEP_ALIVE)
            .build(Connector { https, awaits_head: awaits_head.clone() });
        Self { http, awaits_head, servers, place: Arc::default() }
    }

    /// Another socket to the same host.
    pub fn sibling(&self) -> Self {
        Self { place: Arc::new(self.place.load(Relaxed).into()), ..Self::new(self.servers.clone()) }
    }

    pub fn address(&self) -> &str {
        &self.servers.addresses[self.place.load(Relaxed)]
    }

    /// Goes on to the next host only when a connect fails, so no request is sent twice.
    pub async fn send(&self, request: &Request) -> Result<Reply, HttpFailure> {
        let mut refusals = Vec::new();
        self.awaits_head.store(true, Relaxed);
        for _ in &self.servers.addresses {
            match self.http.request(self.build(request).map_err(|error| HttpFailure::Unsendable(causes(&error)))?).await
            {
                Ok(response) => return Reply::of(response).await,
                Err(error) if error.is_connect() => refusals.push(format!("{}: {}", self.address(), causes(&error))),
                Err(error) => return Err(HttpFailure::Broken(causes(&error))),
            }
            self.place.store((self.place.load(Relaxed) + 1) % self.servers.addresses.len(), Relaxed);
        }
        Err(HttpFailure::Unreachable(refusals.join(", or at ")))
    }

    /// For a request whose result is of no interest.
    pub async fn run(&self, request: &Request) -> Result<Vec<u8>, HttpFailure> {
        let (mut reply, mut all) = (self.send(request).await?, Vec::new());
        reply.read_into(&mut all).await.map(|()| all)
    }

    fn build(&self, request: &Request) -> hyper::http::Result<hyper::Request<Body>> {
        let servers = &self.servers;
        let format = if let Content::Query(query) = &request.content { query.format } else { None };
        let query = form_urlencoded::Serializer::new(String::new())
            .append_pair("default_format", format.unwrap_or("RowBinaryWithNamesAndTypes"))
            .extend_pairs(
                servers
                    .database
                    .iter()
                    .filter(|_| !request.settings.contains_key("database"))
                    .map(|name| ("database", name)),
            )
            .extend_pairs(&request.settings)
            .finish();
        let scheme = if servers.is_encrypted { "https" } else { "http" };
        let mut builder = hyper::Request::post(format!("{scheme}://{}/?{query}", self.address()))
            .header(USER_AGENT, concat!("async_pool/", env!("CARGO_PKG_VERSION")))
            .header("X-ClickHouse-User", servers.user.as_deref().unwrap_or("default").as_bytes());
        if let Some(password) = &servers.password {
            builder = builder.header("X-ClickHouse-Key", password.as_bytes());
        }
        if servers.compresses {
            builder = builder.header(ACCEPT_ENCODING, "lz4");
        }
        let whole = |bytes: Vec<u8>| Full::new(Bytes::from(bytes)).map_err(|never| match never {}).boxed_unsync();
        match &request.content {
            Content::Query(query) if query.parameters.is_empty() && query.tables.is_empty() => {
                builder.body(whole(query.sql.clone().into()))
            }
            Content::Query(query) => {
                // It is random, so that no value can contain it.
                let boundary = uuid::Uuid::new_v4().simple().to_string();
                let kind = format!("multipart/form-data; boundary={boundary}");
                builder.header(CONTENT_TYPE, kind).body(whole(query.form(&boundary)))
            }
            Content::Rows(file) if servers.compresses => {
                builder.header(CONTENT_ENCODING, "lz4").body(streamed(file, Some(Lz4Encoder::new(Vec::new()))))
            }
            Content::Rows(file) => builder.body(streamed(file, None)),
        }
    }
}

fn streamed(file: &Arc<Mutex<SpooledTempFile>>, encoder: Option<Lz4Encoder<Vec<u8>>>) -> Body {
    let start = (file.clone(), Some(0), encoder);
    let frames = stream::try_unfold(start, |(file, offset, mut encoder)| async move {
        let (Some(offset), mut chunk) = (offset, Vec::new()) else { return Ok(None) };
        {
            let mut file = file.lock().unwrap_or_else(PoisonError::into_inner);
            file.seek(SeekFrom::Start(offset))?;
            file.by_ref().take(CHUNK).read_to_end(&mut chunk)?;
        }
        let offset = (chunk.len() as u64 == CHUNK).then_some(offset + CHUNK);
        if let Some(encoder) = &mut encoder {
            encoder.write_all(&chunk).await?;
            if offset.is_some() { encoder.flush().await } else { encoder.shutdown().await }?;
            chunk = std::mem::take(encoder.get_mut());
        }
        Ok(Some((Frame::data(chunk.into()), (file, offset, encoder))))
    });
    StreamBody::new(frames).boxed_unsync()
}

impl Reply {
    async fn of(response: Response<Incoming>) -> Result<Self, HttpFailure> {
        let (parts, body) = response.into_parts();
        let header = |name: &str| parts.headers.get(name).and_then(|value| value.to_str().ok()).map(str::to_owned);
        let head = Head {
            tag: header("X-ClickHouse-Exception-Tag"),
            summary: header("X-ClickHouse-Summary"),
            zone: header("X-ClickHouse-Timezone"),
        };
        let decoder = header(CONTENT_ENCODING.as_str()).map(|_| Lz4Decoder::new(Vec::new()));
        let (mut reply, code) = (Self { head, body, decoder }, header("X-ClickHouse-Exception-Code"));
        if parts.status == StatusCode::OK && code.is_none() {
            return Ok(reply);
        }
        let mut text = Vec::new();
        drop(reply.read_into(&mut text).await);
        let text = String::from_utf8_lossy(&text);
        // Rows that the server had written already may come first.
        let code = code.map(|code| format!("Code: {code}"));
        let start = code.as_ref().filter(|_| text.starts_with(char::is_control)).and_then(|code| text.find(code));
        Err(HttpFailure::Refused(match text[start.unwrap_or_default()..].trim() {
            "" => code.unwrap_or_else(|| parts.status.to_string()),
            text => text.to_owned(),
        }))
    }

    async fn read_into(&mut self, text: &mut Vec<u8>) -> Result<(), HttpFailure> {
        while let Some(chunk) = self.next().await?.filter(|_| text.len() < LONGEST_REFUSAL) {
            text.extend(chunk);
        }
        Ok(())
    }

    /// `None` at an orderly end.
    pub async fn next(&mut self) -> Result<Option<Bytes>, HttpFailure> {
        let garbled = |error| HttpFailure::Broken(format!("cannot decompress the reply: {error}"));
        while let Some(frame) = self.body.frame().await {
            let mut chunk = frame.map_err(|error| HttpFailure::Broken(causes(&error)))?.into_data().unwrap_or_default();
            if let Some(decoder) = &mut self.decoder {
                decoder.write_all(&chunk).await.map_err(garbled)?;
                decoder.flush().await.map_err(garbled)?;
                chunk = std::mem::take(decoder.get_mut()).into();
            }
            if !chunk.is_empty() {
                return Ok(Some(chunk));
            }
        }
        Ok(None)
    }
}
