//! The pooled connections, and one request on one of them.

use std::{cell::RefCell, future::poll_fn, time::Duration};

use bytes::Bytes;
use tokio::sync::mpsc;

use super::{
    config::Config,
    exceptions::{CONNECTION_EXCEPTION, PROTOCOL_EXCEPTION, SERVER_EXCEPTION},
    http::{CONNECT_TIMEOUT, Content, Head, HttpClient, HttpFailure, Query, Request},
    settings::Settings,
    sql::escape,
};
use crate::api::pool::{Damage, Event, Observer, Patience, Pool, Source};
use crate::cooperate::cancel_slots;
use crate::pool::{Nanos, Reason};
use crate::runtime::{CANCELLED, Job, Kind, Runtime, Task, now, threads};
use crate::zend::{Class, Exception, Native, NativeClass, Result, Shared, Slot, Value, exception};

/// Chunks read ahead of the script.
const READ_AHEAD: usize = 2;
/// The server's default for `http_max_field_value_size`.
const LARGEST_FIELD: usize = 128 << 10;

pub static CONNECTION: NativeClass<Connection> = NativeClass::named("Async\\ClickHouse\\Connection");

/// The HTTP client, and the task that is stopping its abandoned query.
pub struct Connection(Slot<HttpClient>, Slot<Shared<Task>>);

impl Native for Connection {
    fn class() -> &'static NativeClass<Self> {
        &CONNECTION
    }
}

impl Source for Config {
    fn create(&self) -> Result<Value> {
        // The HTTP client looks names up on a thread of its own.
        threads::tokio_with_spare_thread()?;
        Ok(CONNECTION
            .wrap(Shared::new(Connection(Some(HttpClient::new(self.servers.clone())).into(), Slot::default()))))
    }

    /// The HTTP client notices a socket that the server has closed, and opens another.
    fn needs_ping(&self, _: &Value) -> bool {
        false
    }

    fn ping(&self, object: &Value) -> Result<bool> {
        let Some(http) = link_of(object) else { return Ok(false) };
        Runtime::get().wait_for("ClickHouse", async move { http.run(&Request::of("SELECT 1".into())).await.is_ok() })
    }

    fn needs_reset(&self, _: &Value) -> bool {
        false
    }

    fn reset(&self, _: &Value) -> Result<()> {
        Ok(())
    }

    fn close(&self, object: &Value) -> Result<Option<Shared<Task>>> {
        Ok(CONNECTION.unwrap(object).and_then(|connection| {
            connection.0.take();
            connection.1.take()
        }))
    }

    fn is_costly_to_interrupt(&self) -> bool {
        true
    }

    /// Connecting apart from the first request takes a round trip more, which only a deadline is worth.
    fn background_limit(&self, caller_has_deadline: bool) -> Option<Nanos> {
        caller_has_deadline.then_some(CONNECT_TIMEOUT.as_nanos() as Nanos)
    }

    /// The request that follows reports a failure.
    fn warm_up(&self, object: &Value) -> Result<()> {
        self.ping(object).map(drop)
    }

    fn damage(&self, _: &Value) -> Option<Damage> {
        None
    }

    /// Dropping the client would wake a thread that the child does not have.
    fn disown(&self, object: &Value) {
        std::mem::forget(CONNECTION.unwrap(object).and_then(|connection| connection.0.take()));
    }
}

fn link_of(object: &Value) -> Option<HttpClient> {
    CONNECTION.unwrap(object)?.0.get()
}

/// What a `Client` shares with its results and batches.
#[derive(Clone)]
pub struct Endpoint {
    pub config: Shared<Config>,
    pub pool: Shared<Pool>,
    pub pool_object: Value,
}

impl Endpoint {
    /// In which the server reads a time that has no offset, for a type that has no zone. `None` until it has named that.
    pub fn zone(&self, settings: &Settings) -> Option<String> {
        let own = settings.get("session_timezone").filter(|zone| !zone.is_empty());
        own.map(str::to_owned).or_else(|| self.config.zone.borrow().clone())
    }
}

/// What the request's task sends.
pub enum Message {
    Head(Head),
    Bytes(Bytes),
    End,
    Failure(HttpFailure),
}

/// A request under way. It holds its connection until it has ended or is abandoned.
pub struct Exchange {
    endpoint: Endpoint,
    connection: Slot<Value>,
    http: Slot<HttpClient>,
    id: String,
    /// Says which part of the request may be more than the server takes.
    excess: Option<String>,
    /// For the observer: the SQL, and when it was sent.
    query: Option<(Value, Nanos)>,
    process: u32,
    messages: RefCell<mpsc::Receiver<Message>>,
    task: tokio::task::AbortHandle,
}

impl Drop for Exchange {
    fn drop(&mut self) {
        if self.process == std::process::id() {
            self.task.abort();
        } else {
            // Dropping it would wake a thread that the child does not have.
            std::mem::forget(self.http.take());
        }
    }
}

fn excess_of(request: &Request) -> Option<String> {
    let Content::Query(Query { sql, parameters, .. }) = &request.content else { return None };
    let (name, text) = parameters.iter().max_by_key(|(_, text)| text.len())?;
    let (what, size) = if sql.len() > text.len() {
        ("SQL with parameters".into(), sql.len())
    } else {
        (format!("Parameter \"{name}\""), text.len())
    };
    (size > LARGEST_FIELD).then(|| {
        format!(
            "{what} takes {size} bytes as text, and the server takes only {LARGEST_FIELD} unless http_max_field_value_size is \
             raised in its default profile. Insert a long list into a table, and select from that"
        )
    })
}

impl Exchange {
    /// Takes a connection and sends the request with it on tokio's thread.
    pub fn start(endpoint: &Endpoint, sql: Value, mut request: Request) -> Result<Shared<Self>> {
        let (runtime, tokio) = (Runtime::get(), threads::tokio()?);
        runtime.check(&runtime.current())?;
        let connection = endpoint.pool.acquire(Patience::Default)?;
        let id = request.settings.entry("query_id".into()).or_insert_with(|| uuid::Uuid::new_v4().to_string()).clone();
        let http = link_of(&connection).unwrap_or_else(|| HttpClient::new(endpoint.config.servers.clone()));
        let (excess, own_link, (sender, messages)) = (excess_of(&request), http.clone(), mpsc::channel(READ_AHEAD));
        let run = async move {
            let pass_on = async {
                let mut reply = own_link.send(&request).await?;
                let mut message = Some(Message::Head(reply.head.clone()));
                while let Some(next) = message {
                    sender.send(next).await.map_err(|_| HttpFailure::Broken("the request was abandoned".into()))?;
                    message = reply.next().await?.map(Message::Bytes);
                }
                Ok(Message::End)
            };
            drop(sender.send(pass_on.await.unwrap_or_else(Message::Failure)).await);
        };
        let task = tokio.spawn(run).abort_handle();
        let (connection, process) = (Some(connection).into(), std::process::id());
        Ok(Shared::new(Self {
            endpoint: endpoint.clone(),
            connection,
            http: Some(http).into(),
            id,
            excess,
            query: endpoint.pool.observer().is_set().then(|| (sql, now())),
            process,
            messages: RefCell::new(messages),
            task,
        }))
    }

    /// The next message, or `None` if none has come within the patience. If the wait is interrupted, the request is abandoned.
    pub fn receive(this: &Shared<Self>, patience: Option<Duration>) -> Result<Option<Message>> {
        Self::listen(this, patience).inspect_err(|_| this.abandon())
    }

    /// As `receive`, but the request goes on if the wait is interrupted.
    pub fn listen(this: &Shared<Self>, patience: Option<Duration>) -> Result<Option<Message>> {
        if this.process != std::process::id() {
            return Err(CONNECTION_EXCEPTION.throw("The result belongs to the parent process"));
        }
        let (runtime, exchange) = (Runtime::get(), this.clone());
        let next = async move {
            let next = poll_fn(|context| exchange.messages.borrow_mut().poll_recv(context));
            let message = tokio::time::timeout(patience.unwrap_or(Duration::MAX), next).await.ok()?;
            Some(message.unwrap_or_else(|| Message::Failure(HttpFailure::Broken("the request was abandoned".into()))))
        };
        // A fast stream never has to wait, but must let other tasks run and must be cancellable.
        let turn = if runtime.is_active() { runtime.suspend() } else { Ok(()) };
        turn.and_then(|()| runtime.wait_for("ClickHouse", next))
    }

    /// Whether the request has ended without anything that has not been read. Does not wait.
    pub fn has_just_ended(&self) -> bool {
        std::iter::from_fn(|| self.messages.borrow_mut().try_recv().ok())
            .take(READ_AHEAD + 1)
            .any(|message| matches!(message, Message::End))
    }

    /// With a reason, the connection is destroyed.
    pub fn finish(&self, reason: Option<Reason>, error: Option<Exception>) {
        if let Some(connection) = self.connection.take() {
            self.http.take();
            if let Some((sql, sent)) = self.query.clone() {
                let event = Event { kind: "query", took: now() - sent, sql: Some(sql), error };
                self.endpoint.pool.observer().note(&Runtime::task(), event);
            }
            self.endpoint.pool.give_back(&connection, reason);
        }
    }

    /// Destroys the connection, and stops the query, which the server would otherwise run to its end.
    pub fn abandon(&self) {
        if self.process != std::process::id() {
            return;
        }
        let Some(http) = self.http.get() else { return };
        self.task.abort();
        let (http, mut sql) = (http.sibling(), String::from("KILL QUERY WHERE query_id = "));
        escape(&mut sql, self.id.as_bytes(), "'");
        let (runtime, server) = (Runtime::get(), http.address().to_owned());
        if let Ok(tokio) = exception::set_aside(|| exception::catch(threads::tokio())) {
            let kill = tokio
                .spawn(async move { drop(cancel_slots::in_cancel_slot(&server, http.run(&Request::of(sql))).await) });
            let wait = || {
                exception::ignore(Runtime::get().wait_for("ClickHouse to stop a query", kill));
                exception::check()
            };
            let stopper = runtime.spawn(Kind::Cleanup, Job::Native(Box::new(wait)));
            if let Some(connection) = self.connection.get().and_then(|object| CONNECTION.unwrap(&object)) {
                connection.1.set(stopper);
            }
        }
        self.finish(Some(Reason::Cancelled), Exception::pending());
    }

    /// Ends the request, and says why. A refusal that came as a whole reply leaves the connection good.
    pub fn fail(&self, failure: &HttpFailure, is_mid_stream: bool) -> Exception {
        let address = self.http.peek(|http| http.address().to_owned()).unwrap_or_default();
        let lost = |class: &Class, message: String| (class.exception(message), Some(Reason::Lost));
        let (exception, reason) = match failure {
            HttpFailure::Refused(text) if text.contains("is for clickhouse-client") => lost(
                &CONNECTION_EXCEPTION,
                format!(
                    "{address} is ClickHouse's native port. This client speaks HTTP: use port 8123, or 8443 with tls"
                ),
            ),
            HttpFailure::Refused(text) => match server_code(text) {
                Some(code) => {
                    let excess = self.excess.as_ref().filter(|_| text.contains("Field value too long"));
                    let exception = SERVER_EXCEPTION.exception(excess.unwrap_or(text));
                    exception.set("code", code);
                    (exception, (is_mid_stream || excess.is_some()).then_some(Reason::Manual))
                }
                None => lost(&PROTOCOL_EXCEPTION, format!("{address} did not answer as ClickHouse does: {text:.500}")),
            },
            HttpFailure::Unreachable(causes) => {
                lost(&CONNECTION_EXCEPTION, format!("Cannot connect to ClickHouse at {causes}"))
            }
            HttpFailure::Broken(cause) => {
                // The server hangs up on a request that is too large, and its answer may go with the connection.
                let excess = self.excess.as_ref().filter(|_| !is_mid_stream).map(|excess| format!(". {excess}"));
                lost(
                    &CONNECTION_EXCEPTION,
                    format!("Lost the connection to ClickHouse at {address}: {cause}{}", excess.unwrap_or_default()),
                )
            }
            HttpFailure::Unsendable(cause) => (
                PROTOCOL_EXCEPTION
                    .exception(format!("Cannot send the request, whose settings may take 64 KiB in all: {cause}")),
                None,
            ),
        };
        self.finish(reason, Some(exception.clone()));
        exception
    }
}

/// Comes last in a method that may have ended a request.
#[inline]
pub fn reporting<T>(outcome: Result<T>) -> Result<T> {
    Observer::deliver();
    exception::check().and(outcome)
}

/// The server's codes for what it checks before it writes: the column, table and database (16, 47, 60, 81), the SQL (62), the
/// types (117), read-only mode (164), the login (192 to 194, 516), its load (202) and privileges (497).
const REFUSALS: [i64; 13] = [16, 47, 60, 81, 62, 117, 164, 192, 193, 194, 516, 202, 497];

/// Whether an insert that has failed so has certainly written nothing. A materialized view runs when the table has the rows.
pub fn was_refused(failure: &HttpFailure) -> bool {
    match failure {
        HttpFailure::Refused(text) => {
            server_code(text).is_some_and(|code| REFUSALS.contains(&code)) && !text.contains("pushing to view")
        }
        HttpFailure::Unsendable(_) | HttpFailure::Unreachable(_) => true,
        HttpFailure::Broken(_) => false,
    }
}

/// If the pending exception is a cancellation, the task's next wait throws that instead.
pub fn take_cancellation() -> Option<Exception> {
    Exception::pending().filter(|pending| pending.value().is_a(&CANCELLED))?;
    Runtime::task().postpone_cancellation();
    Exception::take()
}

/// Makes the exception with which an insert ends say so. A cancellation or a timeout would say that it has not happened.
pub fn say_outcome_is_unknown() {
    take_cancellation();
    let failure =
        Exception::take().unwrap_or_else(|| CONNECTION_EXCEPTION.exception("The wait for ClickHouse was interrupted"));
    if !failure.is_exit() {
        let doubt = "The outcome of the insert is unknown: the table may have all, some or none of its rows";
        failure.set("message", &*format!("{}. {doubt}", failure.get("message").text().trim_end_matches('.')));
    }
    failure.throw();
}

fn server_code(text: &str) -> Option<i64> {
    text.split_once("Code: ")?.1.split(|character: char| !character.is_ascii_digit()).next()?.parse().ok()
}
