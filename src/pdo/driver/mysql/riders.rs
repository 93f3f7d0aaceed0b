//! Writing riders ahead of the stock driver's next command. Their answers come first, so they are read as soon as that is sent.
//!
//! An error stops no later command. So a guard makes the session read-only if a vital rider has failed, and a write behind it is refused.

use std::cell::RefCell;

use super::{connection::Mysql, reprepare::LARGEST_REQUEST};
use crate::libraries::mysqlnd::{Mysqlnd, RawMysqlnd};
use crate::pdo::driver::{
    contract::Outcome,
    riders::{Answer, Riders, SettingsControl},
};
use crate::runtime::system;
use crate::sql::Effects;
use crate::zend::{Value, sys};

/// The requests that one connection has sent ahead.
struct Underway {
    connection: RawMysqlnd,
    stock: sys::func_mysqlnd_protocol_payload_decoder_factory__send_command,
    /// For each, whether the command behind it must fail if it does.
    are_vital: Vec<bool>,
    answers: Vec<Outcome<Answer>>,
    /// The last one is the guard.
    has_guard: bool,
    /// The server's reason for refusing a vital one, if the command behind has had no effect.
    refusal: Option<String>,
}

thread_local! {
    static UNDERWAY: RefCell<Vec<Underway>> = const { RefCell::new(Vec::new()) };
}

fn take_underway(connection: RawMysqlnd) -> Option<Underway> {
    let mut underway = UNDERWAY.with_borrow_mut(|all| all.extract_if(.., |one| one.connection == connection).last())?;
    // SAFETY: the callers' connection is alive, and has this table to itself.
    unsafe { (*(*connection).payload_decoder_factory).m.send_command = underway.stock };
    underway.answers.reserve(underway.are_vital.len());
    Some(underway)
}

unsafe extern "C" fn send_command(
    codec: *mut sys::MYSQLND_PROTOCOL_PAYLOAD_DECODER_FACTORY,
    command: sys::php_mysqlnd_server_command,
    body: *const u8,
    length: usize,
    is_silent: bool,
    state: *mut sys::MYSQLND_CONNECTION_STATE,
    error: *mut sys::MYSQLND_ERROR_INFO,
    status: *mut sys::MYSQLND_UPSERT_STATUS,
    stats: *mut sys::MYSQLND_STATS,
    close: sys::func_mysqlnd_conn_data__send_close,
    context: *mut std::ffi::c_void,
) -> sys::enum_func_status {
    // SAFETY: these are mysqlnd's arguments for the stock method, on a live connection.
    unsafe {
        let Some(mut underway) = take_underway((*codec).conn) else { return sys::FAIL };
        let client = Mysqlnd::of(underway.connection);
        let send = underway.stock.expect("mysqlnd fills its method tables");
        let is_sent =
            send(codec, command, body, length, is_silent, state, error, status, stats, close, context) == sys::PASS;
        let may_go_on = is_sent && client.read_ahead(&mut underway);
        UNDERWAY.with_borrow_mut(|all| all.push(underway));
        if may_go_on { sys::PASS } else { sys::FAIL }
    }
}

impl Mysqlnd {
    pub(super) fn read_answer(&self) -> Outcome<Answer> {
        let text = |value: &Value| value.long().map(|number| number.to_string().into_bytes());
        let bytes = |value: Value| value.as_bytes().map(<[u8]>::to_vec).or_else(|| text(&value));
        Ok(self.read_rows()?.into_iter().flatten().map(bytes).collect())
    }

    /// False if the answer to the next command must reach nobody. The connection is then cut off.
    fn read_ahead(&self, underway: &mut Underway) -> bool {
        // SAFETY: the connection is alive, and always has these.
        let (packets, error) =
            unsafe { (&raw mut (*(*(*self.raw()).protocol_frame_codec).data).packet_no, (*self.raw()).error_info) };
        // SAFETY: as above. Here and below, only plain fields are read and written.
        let (id, sent, mut cause) = (self.insert_id(), unsafe { *packets }, None);
        self.cork(false);
        for &is_vital in &underway.are_vital {
            self.expect_answer();
            let answer = self.read_answer();
            if let (Err(reason), true, None) = (&answer, is_vital || self.is_lost(), &cause) {
                // SAFETY: as above.
                cause = Some((reason.clone(), unsafe { ((*error).error_no, (*error).sqlstate, (*error).error) }));
            }
            underway.answers.push(answer);
            if self.is_lost() {
                break;
            }
        }
        // SAFETY: as above.
        unsafe { *packets = sent };
        let Some((reason, details)) = cause else {
            self.clear_error();
            self.set_insert_id(id);
            return true;
        };
        let is_guarded = !underway.has_guard || underway.answers.last().is_some_and(Result::is_ok);
        underway.refusal = (is_guarded && !self.is_lost() && !(2000..3000).contains(&details.0)).then_some(reason);
        // SAFETY: as above.
        unsafe { ((*error).error_no, (*error).sqlstate, (*error).error) = details };
        self.socket().into_iter().for_each(system::sever);
        self.note_shutdown();
        false
    }

    /// Lets `send` write several commands before the riders' answers are read.
    pub(super) fn sending_together(&self, send: impl FnOnce()) {
        let underway = take_underway(self.raw());
        self.cork(true);
        send();
        self.cork(false);
        if let Some(mut underway) = underway {
            // SAFETY: the connection is alive. Its state says whether it waits for the answer to the last of those commands.
            let state = unsafe { std::mem::replace(&mut (*self.raw()).state.state, sys::CONN_READY) };
            if underway.answers.is_empty() && self.read_ahead(&mut underway) {
                // SAFETY: as above.
                unsafe { (*self.raw()).state.state = state };
            }
            UNDERWAY.with_borrow_mut(|all| all.push(underway));
        }
    }

    fn clear_error(&self) {
        // SAFETY: the connection is alive, and always has its error.
        unsafe { crate::libraries::mysqlnd::method!(*(*(*self.raw()).error_info).m, reset((*self.raw()).error_info)) }
    }
}

impl Mysql {
    /// The requests for those riders, if they can travel with the command, and whether the last is a guard. The vital ones come last.
    fn requests_for(&self, riders: &mut Riders) -> Option<(Vec<(String, bool)>, bool)> {
        let (client, effects, begins) = (self.client(), riders.effects, riders.begin.is_some());
        let (vital, others): (Vec<_>, Vec<_>) = riders.leading().partition(|rider| rider.is_vital);
        let mut requests: Vec<_> = others.iter().map(|rider| (rider.sql.clone(), false)).collect();
        let only_begins =
            !client.in_transaction() && effects.contains(Effects::BEGINS) && !effects.contains(Effects::SEVERAL);
        let may_write = effects.intersects(Effects::WRITES | Effects::COMMITS | Effects::SESSION) && !only_begins;
        let has_guard = may_write && !vital.is_empty();
        let can_guard =
            !client.in_transaction() && !effects.contains(Effects::IN_PARTS) && !self.state.refuses_several.get();
        // PDO asks the client library whether there is a transaction before it begins or ends one.
        if has_guard && !can_guard || begins && effects.intersects(Effects::BEGINS | Effects::ENDS | Effects::COMMITS) {
            return None;
        }
        let changes = vital.iter().map(|rider| &*rider.sql);
        if has_guard {
            let switch = self.variable("transaction_read_only");
            requests.push((changes.chain(["SET @async_pool = 1"]).collect::<Vec<_>>().join(";"), true));
            requests.push((format!("SET {switch} = IF(@async_pool, {switch}, 1), @async_pool = NULL"), true));
        } else {
            requests.extend(changes.map(|sql| (sql.to_owned(), true)));
        }
        let size: usize = requests.iter().map(|(sql, _)| sql.len()).sum();
        (client.takes_several_requests(&self.state) && size <= 4 * LARGEST_REQUEST).then_some((requests, has_guard))
    }

    pub(super) fn send_ahead(&self, riders: &mut Riders) {
        let (client, id) = (self.client(), self.client().insert_id());
        take_underway(client.raw());
        let Some((requests, has_guard)) = self.requests_for(riders) else {
            self.ask_in_turn(riders);
            return client.set_insert_id(id);
        };
        client.cork(true);
        if let Err(reason) = requests.iter().try_for_each(|(sql, _)| client.send(sys::COM_QUERY, sql.as_bytes())) {
            return riders.failure = Some(reason);
        }
        // SAFETY: the connection is alive and has this table to itself, and our method has the signature of the stock one.
        let stock = unsafe { (*(*client.raw()).payload_decoder_factory).m.send_command.replace(send_command) };
        let are_vital = requests.into_iter().map(|(_, is_vital)| is_vital).collect();
        let underway =
            Underway { connection: client.raw(), stock, are_vital, answers: Vec::new(), has_guard, refusal: None };
        UNDERWAY.with_borrow_mut(|all| all.push(underway));
    }

    pub(super) fn collect_answers(&self, riders: &mut Riders) {
        let Some(mut underway) = take_underway(self.client().raw()) else { return };
        // The stock driver has sent nothing.
        if underway.answers.is_empty() && !self.client().is_lost() {
            self.client().read_ahead(&mut underway);
        }
        let has_all = underway.answers.len() == underway.are_vital.len();
        let mut answers = underway.answers.into_iter();
        let (vital, others): (Vec<_>, Vec<_>) = riders.leading().partition(|rider| rider.is_vital);
        others.into_iter().for_each(|rider| rider.answer = answers.next().and_then(Result::ok));
        if has_all && answers.all(|answer| answer.is_ok()) {
            vital.into_iter().for_each(|rider| rider.answer = Some(Answer::new()));
        }
        riders.failure = underway.refusal;
    }
}
