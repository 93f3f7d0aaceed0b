//! The pooled connections, and one request on one of them.

use std::{cell::RefCell, future::poll_fn, time::Duration};

use bytes::Bytes;
use clickhouse::error::Error;
use tokio::sync::{Semaphore, mpsc};

use super::{CONNECTION_EXCEPTION, PROTOCOL_EXCEPTION, SERVER_EXCEPTION, config::Config, parameters::escape};
use crate::api::pool::{Damage, Patience, Pool, Source};
use crate::pool::Reason;
use crate::runtime::{Runtime, threads};
use crate::zend::{Exception, Native, NativeClass, Result, Shared, Slot, Value, exception};

/// Chunks read ahead of the script.
const READ_AHEAD: usize = 2;
const KILL_TIMEOUT: Duration = Duration::from_secs(2);
static KILL_CONNECTIONS: Semaphore = Semaphore::const_new(4);

pub static CONNECTION: NativeClass<Connection> = NativeClass::named("Async\\ClickHouse\\Connection");

pub struct Connection(Slot<clickhouse::Client>);

impl Native for Connection {
    fn class() -> &'static NativeClass<Self> {
        &CONNECTION
    }
}

impl Source for Config {
    fn create(&self) -> Result<Value> {
        Ok(CONNECTION.wrap(Shared::new(Connection(Some(self.client()).into()))))
    }

    /// The HTTP client notices a socket that the server has closed, and opens another.
    fn needs_ping(&self, _: &Value) -> bool {
        false
    }

    fn ping(&self, object: &Value) -> Result<bool> {
        let Some(client) = client_of(object) else { return Ok(false) };
        Ok(Runtime::get().wait_for("ClickHouse", async move { client.query("SELECT 1").execute().await })?.is_ok())
    }

    fn needs_reset(&self, _: &Value) -> bool {
        false
    }

    fn reset(&self, _: &Value) -> Result<()> {
        Ok(())
    }

    fn close(&self, object: &Value) -> Result<()> {
        Ok(drop(CONNECTION.unwrap(object).and_then(|connection| connection.0.take())))
    }

    fn damage(&self, _: &Value) -> Option<Damage> {
        None
    }

    /// Dropping the client would wake a thread that the child does not have.
    fn disown(&self, object: &Value) {
        std::mem::forget(CONNECTION.unwrap(object).and_then(|connection| connection.0.take()));
    }
}

fn client_of(object: &Value) -> Option<clickhouse::Client> {
    CONNECTION.unwrap(object)?.0.get()
}

/// What a `Client` shares with its results and batches.
#[derive(Clone)]
pub struct Endpoint {
    pub config: Shared<Config>,
    pub pool: Shared<Pool>,
    pub pool_object: Value,
}

/// What the request's task sends: bytes, the end, or an error.
pub type Message = std::result::Result<Option<Bytes>, Error>;

/// A request under way. It holds its connection until it has ended or is abandoned.
pub struct Exchange {
    endpoint: Endpoint,
    connection: Slot<Value>,
    id: String,
    process: u32,
    messages: RefCell<mpsc::Receiver<Message>>,
    task: tokio::task::AbortHandle,
}

impl Drop for Exchange {
    fn drop(&mut self) {
        if self.process == std::process::id() {
            self.task.abort();
        }
    }
}

impl Exchange {
    /// Takes a connection and runs `request` with it on tokio's thread. The id names the query on the server.
    pub fn start<F>(
        endpoint: &Endpoint,
        id: Option<String>,
        request: impl FnOnce(clickhouse::Client, mpsc::Sender<Message>) -> F,
    ) -> Result<Shared<Self>>
    where
        F: Future<Output = std::result::Result<(), Error>> + Send + 'static,
    {
        let (runtime, tokio) = (Runtime::get(), threads::tokio()?);
        runtime.check(&runtime.current())?;
        let connection = endpoint.pool.acquire(Patience::Default)?;
        let (id, (sender, messages)) =
            (id.unwrap_or_else(|| uuid::Uuid::new_v4().to_string()), mpsc::channel(READ_AHEAD));
        let client = client_of(&connection).unwrap_or_else(|| endpoint.config.client());
        let request = request(client.with_setting("query_id", &id), sender.clone());
        let task = tokio.spawn(async move { sender.send(request.await.map(|()| None)).await }).abort_handle();
        let (connection, process) = (Some(connection).into(), std::process::id());
        Ok(Shared::new(Self {
            endpoint: endpoint.clone(),
            connection,
            id,
            process,
            messages: RefCell::new(messages),
            task,
        }))
    }

    /// The next message, or `None` if none has come within the patience. If the wait is interrupted, the request is abandoned.
    pub fn receive(this: &Shared<Self>, patience: Option<Duration>) -> Result<Option<Message>> {
        if this.process != std::process::id() {
            return Err(CONNECTION_EXCEPTION.throw("The result belongs to the parent process"));
        }
        let (runtime, exchange) = (Runtime::get(), this.clone());
        let next = async move {
            let next = poll_fn(|context| exchange.messages.borrow_mut().poll_recv(context));
            let message = tokio::time::timeout(patience.unwrap_or(Duration::MAX), next).await.ok()?;
            Some(message.unwrap_or_else(|| Err(Error::Network("the request was abandoned".into()))))
        };
        // A fast stream never has to wait, but must let other tasks run and must be cancellable.
        let turn = if runtime.is_active() { runtime.suspend() } else { Ok(()) };
        turn.and_then(|()| runtime.wait_for("ClickHouse", next)).inspect_err(|_| this.abandon())
    }

    /// Whether the request has ended without anything that has not been read. Does not wait.
    pub fn has_just_ended(&self) -> bool {
        std::iter::from_fn(|| self.messages.borrow_mut().try_recv().ok())
            .take(READ_AHEAD + 1)
            .any(|message| matches!(message, Ok(None)))
    }

    /// With a reason, the connection is destroyed.
    pub fn finish(&self, reason: Option<Reason>) {
        self.connection.take().inspect(|connection| _ = self.endpoint.pool.give_back(connection, reason));
    }

    /// Destroys the connection, and stops the query, which the server would otherwise run to its end.
    pub fn abandon(&self) {
        if !self.connection.is_some() || self.process != std::process::id() {
            return;
        }
        self.task.abort();
        let (client, mut sql) = (self.endpoint.config.client(), String::from("KILL QUERY WHERE query_id = "));
        escape(&mut sql, self.id.as_bytes(), "'");
        let kill = async move {
            let _permit = KILL_CONNECTIONS.acquire().await;
            client.query_raw(&sql).execute().await
        };
        if let Ok(tokio) = exception::set_aside(|| exception::catch(threads::tokio())) {
            let kill = tokio.spawn(async { tokio::time::timeout(KILL_TIMEOUT, kill).await });
            Runtime::get().clean_up_later(|| Runtime::get().wait_for("ClickHouse to stop a query", kill).map(drop));
        }
        self.finish(Some(Reason::Cancelled));
    }

    /// Ends the request, and says why. A refusal that came as a whole reply leaves the connection good.
    pub fn fail(&self, error: &Error, is_mid_stream: bool) -> Exception {
        let address = &self.endpoint.config.address;
        let causes: Vec<_> = std::iter::successors(Some(error as &dyn std::error::Error), |error| error.source())
            .skip(1)
            .map(ToString::to_string)
            .collect();
        let (exception, reason) = match error {
            Error::BadResponse(text) if text.contains("is for clickhouse-client") => {
                let message = format!(
                    "{address} is ClickHouse's native port. This client speaks HTTP: use port 8123, or 8443 with tls"
                );
                (CONNECTION_EXCEPTION.exception(message), Some(Reason::Lost))
            }
            Error::BadResponse(text) => match server_code(text) {
                Some(code) => {
                    let exception = SERVER_EXCEPTION.exception(text);
                    exception.set("code", code);
                    (exception, is_mid_stream.then_some(Reason::Manual))
                }
                None => (
                    PROTOCOL_EXCEPTION.exception(format!("{address} did not answer as ClickHouse does: {text:.500}")),
                    Some(Reason::Lost),
                ),
            },
            Error::Network(_) | Error::TimedOut => {
                let what = if is_refusal_to_connect(error) { "Cannot connect to" } else { "Lost the connection to" };
                (
                    CONNECTION_EXCEPTION.exception(format!("{what} ClickHouse at {address}: {}", causes.join(": "))),
                    Some(Reason::Lost),
                )
            }
            _ => (
                PROTOCOL_EXCEPTION.exception(format!("The exchange with ClickHouse at {address} failed: {error}")),
                Some(Reason::Lost),
            ),
        };
        self.finish(reason);
        exception
    }
}

pub fn server_code(text: &str) -> Option<i64> {
    text.split_once("Code: ")?.1.split(|character: char| !character.is_ascii_digit()).next()?.parse().ok()
}

/// Then nothing was sent.
pub fn is_refusal_to_connect(error: &Error) -> bool {
    matches!(error, Error::Network(cause) if cause.downcast_ref().is_some_and(hyper_util::client::legacy::Error::is_connect))
}
