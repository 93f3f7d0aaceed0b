//! Running a call of mysqli so that its query can be stopped, and the outcome of its write is known.

use std::{
    cell::{Cell, RefCell},
    ffi::CString,
};

use foldhash::HashMap;

use super::objects::{connection, socket_of, status, with_connection};
use crate::cooperate::{
    call::call,
    kill::{Identity, Kill},
    texts,
    write::{CHECK_TIMEOUT, WriteResult, Writing},
};
use crate::libraries::mysqlnd::{Mysqlnd, RawMysqlnd};
use crate::runtime::{OnInterrupt, Runtime, Task, system};
use crate::sql::{Effects, Stake, Transaction};
use crate::zend::{Result, Shared, Slot, Value, request_local, wrap::WrappedCall};

#[derive(Default)]
struct LinkState {
    password: Option<CString>,
    identity: Slot<Identity>,
    may_have_rolled_back: Cell<bool>,
}

#[derive(Default)]
struct LinkStates(RefCell<HashMap<RawMysqlnd, Shared<LinkState>>>);

request_local!(LinkStates);

pub fn note_login(connection: RawMysqlnd, password: CString) {
    let session = Shared::new(LinkState { password: Some(password), ..LinkState::default() });
    LinkStates::with(|all| all.0.borrow_mut().insert(connection, session));
}

pub fn proceed(wrapped: &WrappedCall, task: &Task, handle: Option<&Value>, effects: Effects) -> Result<()> {
    let find = |handle| {
        let raw = connection(handle)?;
        Some((handle, raw, status(handle)?, LinkStates::with(|all| all.0.borrow().get(&raw).cloned())?))
    };
    let Some((handle, raw, before, session)) = handle.and_then(find) else {
        return call(task, OnInterrupt::Sever, || wrapped.proceed()).1;
    };

    if effects.contains(Effects::RUNS) && effects.needs().is_empty() {
        call(task, OnInterrupt::Sever, || with_connection(handle, |own| Identity::learn(&session.identity, own))).1?;
    }
    let transaction = || {
        let is_open = before.is_in_transaction && !session.may_have_rolled_back.get();
        Transaction::of(is_open, !before.commits_by_itself)
    };
    let socket = socket_of(handle).filter(|_| with_connection(handle, Mysqlnd::is_lost) == Some(false));
    let stake = if before.awaits_reply {
        texts::unanswered(raw as usize)
    } else {
        effects.stake(transaction).filter(|_| socket.is_some_and(|socket| !system::has_hung_up(socket)))
    };
    let kill = {
        let session = session.clone();
        move |own: &Mysqlnd| Kill::of(own, session.identity.get(), session.password.clone())
    };
    let (outcome, was_cut, has_stray_stop) = match stake {
        None => {
            let outcome = call(task, OnInterrupt::Sever, || wrapped.proceed()).1;
            let was_cut = outcome.is_err();
            (outcome, was_cut, false)
        }
        Some(stake) => {
            let kill = kill.clone();
            // SAFETY: this is called only while the call waits on that connection.
            let stop = move |socket| kill(unsafe { Mysqlnd::of(raw) }).map_or(Ok(true), |kill| kill.stop_query(socket));
            let writing = Writing::new(stake, CHECK_TIMEOUT, socket, stop);
            let body = || {
                wrapped.proceed();
                let answer = with_connection(handle, |own| {
                    writing.answer(own.has_succeeded(), own.is_lost(), || own.end_of_rows())
                });
                ((), answer.unwrap_or(WriteResult::Done))
            };
            (writing.run(task, OnInterrupt::Sever, body).1, writing.was_cut(), writing.has_stray_stop())
        }
    };
    if (was_cut || has_stray_stop) && socket.is_some_and(system::has_hung_up) {
        with_connection(handle, Mysqlnd::note_shutdown);
    }
    if effects.contains(Effects::RUNS) {
        session.may_have_rolled_back.set(with_connection(handle, Mysqlnd::may_have_rolled_back) == Some(true));
    }
    texts::note_unanswered(raw as usize, stake.filter(|_| with_connection(handle, Mysqlnd::is_busy) != Some(false)));
    if let Some(kill) = (was_cut && stake != Some(Stake::Commit)).then(|| with_connection(handle, kill)?).flatten() {
        Runtime::get().clean_up_later(|| kill.end_session());
    }
    outcome
}
