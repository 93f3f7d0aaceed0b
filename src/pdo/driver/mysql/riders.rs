//! Writing riders ahead of the stock driver's next command. Their answers come first, so they are read as soon as that is sent.
//!
//! An error stops no later command. So while a vital rider may still fail the session is read-only, and a write behind it is refused.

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
        let packets = &raw mut (*(*(*client.raw()).protocol_frame_codec).data).packet_no;
        let sent = *packets;
        let may_go_on = is_sent && client.read_ahead(&mut underway);
        *packets = sent;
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
        let id = self.insert_id();
        self.cork(false);
        for &is_vital in &underway.are_vital {
            self.expect_answer();
            underway.answers.push(self.read_answer());
            if self.is_lost() || is_vital && underway.answers.last().is_some_and(Result::is_err) {
                self.socket().into_iter().for_each(system::sever);
                self.note_shutdown();
                return false;
            }
        }
        self.clear_error();
        self.set_insert_id(id);
        true
    }

    fn clear_error(&self) {
        // SAFETY: the connection is alive, and always has its error.
        unsafe { crate::libraries::mysqlnd::method!(*(*(*self.raw()).error_info).m, reset((*self.raw()).error_info)) }
    }
}

impl Mysql {
    /// The requests for those riders, if they can travel with the command. The vital ones come last, and are sent as one.
    fn requests_for(&self, riders: &Riders) -> Option<Vec<(String, bool)>> {
        let client = self.client();
        let (vital, others): (Vec<_>, Vec<_>) = riders.ahead.iter().partition(|rider| rider.is_vital);
        let mut requests: Vec<_> = others.iter().map(|rider| (rider.sql.clone(), false)).collect();
        let changes = vital.iter().map(|rider| &*rider.sql).collect::<Vec<_>>().join(";");
        let switch = self.variable("transaction_read_only");
        let may_write = riders.effects.intersects(Effects::WRITES | Effects::COMMITS | Effects::SESSION);
        let can_guard =
            !client.in_transaction() && !riders.effects.contains(Effects::IN_PARTS) && !changes.contains(&switch);
        match (
            vital.len(),
            may_write
                && (client.in_transaction()
                    || !riders.effects.contains(Effects::BEGINS)
                    || riders.effects.contains(Effects::SEVERAL)),
        ) {
            (0, _) => {}
            (1, false) => requests.push((changes, true)),
            _ if self.state.refuses_several.get() => return None,
            (_, false) => requests.push((changes, true)),
            (_, true) if !can_guard => return None,
            (_, true) => {
                requests.push((format!("SET @async_pool = {switch}, {switch} = 1"), true));
                requests.push((format!("{changes};SET {switch} = @async_pool, @async_pool = NULL"), true));
            }
        }
        let size: usize = requests.iter().map(|(sql, _)| sql.len()).sum();
        (client.takes_several_requests(&self.state) && size <= 4 * LARGEST_REQUEST).then_some(requests)
    }

    pub(super) fn send_ahead(&self, riders: &mut Riders) {
        let (client, id) = (self.client(), self.client().insert_id());
        take_underway(client.raw());
        let Some(requests) = self.requests_for(riders) else {
            for rider in &mut riders.ahead {
                match self.ask(&rider.sql) {
                    Ok(answer) => rider.answer = Some(answer),
                    Err(reason) if rider.is_vital => return riders.failure = Some(reason),
                    Err(_) => {}
                }
            }
            return client.set_insert_id(id);
        };
        client.cork(true);
        if let Err(reason) = requests.iter().try_for_each(|(sql, _)| client.send(sys::COM_QUERY, sql.as_bytes())) {
            return riders.failure = Some(reason);
        }
        // SAFETY: the connection is alive and has this table to itself, and our method has the signature of the stock one.
        let stock = unsafe { (*(*client.raw()).payload_decoder_factory).m.send_command.replace(send_command) };
        let are_vital = requests.into_iter().map(|(_, is_vital)| is_vital).collect();
        let underway = Underway { connection: client.raw(), stock, are_vital, answers: Vec::new() };
        UNDERWAY.with_borrow_mut(|all| all.push(underway));
    }

    pub(super) fn collect_answers(&self, riders: &mut Riders) {
        let Some(mut underway) = take_underway(self.client().raw()) else { return };
        // The stock driver has sent nothing.
        if underway.answers.is_empty() && !self.client().is_lost() {
            self.client().read_ahead(&mut underway);
        }
        let (mut answers, count) = (underway.answers.into_iter(), underway.are_vital.len());
        let (mut vital, others): (Vec<_>, Vec<_>) = riders.ahead.iter_mut().partition(|rider| rider.is_vital);
        let has_all = answers.len() == count;
        others.into_iter().for_each(|rider| rider.answer = answers.next().and_then(Result::ok));
        match answers.last().filter(|_| has_all) {
            Some(Ok(_)) => vital.iter_mut().for_each(|rider| rider.answer = Some(Answer::new())),
            // Only the server's own refusal shows that the guard was in force.
            Some(Err(reason)) if !matches!(self.client().error_number(), 1053 | 1927 | 2000..3000 | 4031) => {
                riders.failure = Some(reason);
            }
            _ => {}
        }
    }
}
