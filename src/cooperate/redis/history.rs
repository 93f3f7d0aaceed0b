//! What has been done to a pooled `Redis` since it was last clean, so that its pool need not ask the server.

use std::cell::{Cell, RefCell};

use foldhash::HashMap;

use crate::zend::{Shared, Value, exception, request_local, wrap::WrappedCall};

bitflags::bitflags! {
    #[derive(Clone, Copy, Default)]
    pub struct Changes: u8 {
        const QUEUES = 1;
        const WATCHES = 1 << 1;
        const SELECTS = 1 << 2;
        const SETS_OPTIONS = 1 << 3;
        /// Only a new connection is certain to be as it was.
        const SPOILS = 1 << 4;
        const INTERRUPTED = 1 << 5;
    }
}

/// Commands that leave state on a connection, when they are sent past phpredis.
const STATEFUL: [&str; 19] = [
    "select",
    "watch",
    "multi",
    "subscribe",
    "psubscribe",
    "ssubscribe",
    "unsubscribe",
    "punsubscribe",
    "sunsubscribe",
    "auth",
    "hello",
    "monitor",
    "reset",
    "quit",
    "readonly",
    "readwrite",
    "asking",
    "sync",
    "psync",
];
const HARMLESS_CLIENT_COMMANDS: [&str; 6] = ["id", "info", "list", "getname", "kill", "unblock"];

#[derive(Default)]
pub struct ClientHistory {
    pub changes: Cell<Changes>,
    /// How many calls are under way.
    pub calls: Cell<u32>,
}

/// By the client's address.
#[derive(Default)]
struct Histories(RefCell<HashMap<usize, Shared<ClientHistory>>>);
request_local!(Histories);

impl ClientHistory {
    #[inline]
    pub fn are_any() -> bool {
        Histories::with_existing(|_| ()).is_some()
    }

    #[inline]
    pub(super) fn exists(client: &Value) -> bool {
        Histories::with_existing(|all| all.0.borrow().contains_key(&client.address())) == Some(true)
    }

    /// The caller must keep the client alive until `end`.
    pub fn begin(client: &Value) -> Shared<Self> {
        let history = Shared::new(Self::default());
        Histories::with(|all| all.0.borrow_mut().insert(client.address(), history.clone()));
        history
    }

    pub fn end(address: usize) {
        Histories::with_existing(|all| all.0.borrow_mut().remove(&address));
    }

    #[inline]
    pub(super) fn following<T>(
        call: &WrappedCall,
        proceed: impl FnOnce() -> crate::zend::Result<T>,
    ) -> crate::zend::Result<T> {
        let address = call.args.this().address();
        let Some(history) = Histories::with_existing(|all| all.0.borrow().get(&address).cloned()).flatten() else {
            return proceed();
        };
        history.changes.update(|changes| changes | marks_of(call));
        history.calls.update(|calls| calls + 1);
        let outcome = proceed();
        history.calls.update(|calls| calls - 1);
        // phpredis may throw in the middle of a reply, and keep the connection.
        let ending = if outcome.is_err() {
            Changes::INTERRUPTED
        } else if exception::check().is_err() {
            Changes::SPOILS
        } else {
            Changes::empty()
        };
        history.changes.update(|changes| changes | ending);
        outcome
    }
}

fn marks_of(call: &WrappedCall) -> Changes {
    let word =
        |position| call.args.get(position).map(|word| word.text().trim().to_ascii_lowercase()).unwrap_or_default();
    let is_harmless = |position| HARMLESS_CLIENT_COMMANDS.contains(&&*word(position));
    let spoils = match call.args.function_name() {
        b"multi" | b"pipeline" => return Changes::QUEUES,
        b"watch" => return Changes::WATCHES,
        b"select" => return Changes::SELECTS,
        b"setOption" => return Changes::SETS_OPTIONS,
        b"client" => !is_harmless(0),
        name if name.eq_ignore_ascii_case(b"rawcommand") => match &*word(0) {
            "client" => !is_harmless(1),
            "script" => word(1) == "debug",
            command => command.is_empty() || STATEFUL.contains(&command),
        },
        b"subscribe" | b"psubscribe" | b"ssubscribe" | b"unsubscribe" | b"punsubscribe" | b"sunsubscribe" | b"auth"
        | b"reset" | b"close" | b"connect" | b"open" | b"pconnect" | b"popen" | b"__construct" => true,
        _ => false,
    };
    if spoils { Changes::SPOILS } else { Changes::empty() }
}
