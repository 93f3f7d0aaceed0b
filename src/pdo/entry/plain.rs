//! The methods of a plain PDO that tasks share. They take turns, and each sees its own error, insert id and transaction.

use crate::pdo::{
    connection::{CallText, Connection, Connections, PlainSession, Waited},
    driver::Refusal,
    ffi::{
        Code, DbhKey, Failure, HandleGuard, KeptHooks, PERSISTENT, SERVER_INFO, STATEMENT_CLASS, Stmt,
        set_statement_class,
    },
    pipeline::exec_with_riders,
    rules::{Health, Method, Preparing, ServerId},
    statement::adopt_made,
};
use crate::runtime::Runtime;
use crate::sql::Effects;
use crate::turn::Precedence::{Again, InOrder};
use crate::zend::{Shared, Value, exception, wrap::WrappedCall};

/// One of PDO's own methods.
pub fn call(connection: &Shared<Connection>, method: Method, call: &WrappedCall) -> Waited<()> {
    let text = || call.args.get(0).and_then(Value::as_bytes);
    let classify = || text().map_or(Effects::UNKNOWN, |sql| connection.classify(sql));
    let (rules, dbh) = (connection.rules(), connection.handle().dbh());
    let attribute = || call.args.get(0).and_then(|attribute| attribute.long());
    let own = || connection.plain_session(&Runtime::task());
    connection.catch_up();
    match method {
        // These come back through `KEPT_HOOKS`.
        Method::Exec | Method::Query | Method::Prepare if dbh.has_our_table() => connection
            .take_turn(InOrder, |session| {
                call.proceed();
                session.note_error();
                exception::check()
            })
            .inspect_err(|_| connection.note_refusal()),
        Method::GetAttribute if dbh.is_ours() && call.args.count() == 1 && attribute() == Some(PERSISTENT) => {
            call.proceed();
            call.set_result(false);
            Ok(())
        }
        // It describes the session.
        Method::GetAttribute if connection.has_postponed() && attribute() == Some(SERVER_INFO) => {
            run(connection, call, Effects::USES_SETTINGS)
        }
        Method::Exec | Method::Query => connection.take_turn(InOrder, |session| {
            run_on(text().map_or(CallText::Nothing, CallText::Sql), connection, session, call, classify())
        }),
        Method::Prepare if rules.preparing != Preparing::Deferred => connection.take_turn(InOrder, |session| {
            run_on(
                text().map_or(CallText::Nothing, CallText::Sql),
                connection,
                session,
                call,
                rules.effects_of_preparing(classify),
            )
        }),
        Method::Prepare | Method::Quote | Method::GetAttribute => run(connection, call, Effects::empty()),
        Method::Begin => run(connection, call, Effects::RUNS | Effects::BEGINS | Effects::OPENS),
        Method::Commit => end_transaction(connection, call, Effects::COMMITS | Effects::ENDS),
        // The server has rolled back already.
        Method::RollBack if connection.state().health() == Health::Interrupted => {
            call.set_result(true);
            Ok(())
        }
        // The task has no transaction, and may as well be cancelled while it waits to be told so.
        Method::RollBack
            if connection.is_held_by_other(&Runtime::task()) && !connection.has_member(&Runtime::task()) =>
        {
            run(connection, call, Effects::RUNS | Effects::ROLLING_BACK)
        }
        Method::RollBack => own()
            .map_or(Ok(()), |own| connection.prepare_to_roll_back(&own.state))
            .and_then(|()| connection.shielded(|| end_transaction(connection, call, Effects::ROLLING_BACK)))
            .map(|done| {
                if done.is_none() {
                    call.set_result(true);
                }
            }),
        Method::SetAttribute => connection.take_turn(InOrder, |session| set_attribute(connection, session, call)),
        Method::LastInsertId => connection.take_turn(InOrder, |session| last_insert_id(connection, session, call)),
        Method::InTransaction
            if own().is_some_and(|own| own.state.is_excluded() || own.state.is_in_shared_transaction().is_some()) =>
        {
            call.set_result(own().and_then(|own| own.state.is_in_shared_transaction()).unwrap_or(false));
            Ok(())
        }
        Method::InTransaction
            if connection.is_held_by_other(&Runtime::task())
                || !connection.is_open()
                || connection.is_resetting.get() =>
        {
            call.set_result(false);
            Ok(())
        }
        Method::InTransaction => {
            call.proceed();
            if connection.state().transaction.is_postponed {
                call.set_result(true);
            }
            Ok(())
        }
        Method::ErrorCode | Method::ErrorInfo => {
            describe_error(connection, method, call);
            Ok(())
        }
    }
}

pub const KEPT_HOOKS: KeptHooks = KeptHooks {
    prepare: |key, stmt, options| {
        in_driver(key, |connection, session| connection.prepare_own(&session.state, stmt, options))
    },
    exec: |key, sql| in_driver(key, |connection, session| exec(connection, session, sql)),
};

/// PDO has called the driver of a handle that has our table. An exception says it all, so PDO must not add a warning.
fn in_driver<T>(key: DbhKey, body: impl FnOnce(&Shared<Connection>, &PlainSession) -> Waited<T>) -> Waited<T> {
    let connection = Connections::by_key(key).ok_or_else(|| Refusal::NotConnected.throw())?;
    let outcome = connection.take_turn(Again, |session| body(&connection, session).inspect(|_| session.note_error()));
    outcome.inspect_err(|_| connection.handle().dbh().set_code(Code::NO_ERROR))
}

fn exec(connection: &Shared<Connection>, session: &PlainSession, sql: &Value) -> Waited<Option<i64>> {
    let (text, task) = (sql.as_bytes().unwrap_or_default(), &session.state);
    let effects = connection.classify(text);
    session.check_statement(effects)?;
    if connection.postpone_set_up(task, effects, text)? {
        return Ok(Some(0));
    }
    connection.reviving(effects, text, || {
        let send = |guard: &HandleGuard| exec_with_riders(connection, guard, text, effects, || guard.exec(sql));
        connection.run(task, effects, CallText::Carried(text), send)
    })
}

/// A method that uses the connection.
pub fn run(connection: &Shared<Connection>, call: &WrappedCall, effects: Effects) -> Waited<()> {
    connection.take_turn(InOrder, |session| run_as(connection, session, call, effects))
}

fn end_transaction(connection: &Shared<Connection>, call: &WrappedCall, effects: Effects) -> Waited<()> {
    connection.take_turn(InOrder, |session| {
        run_as(connection, session, call, Effects::RUNS | effects).map(|()| session.note_transaction_end())
    })
}

fn run_as(connection: &Shared<Connection>, session: &PlainSession, call: &WrappedCall, effects: Effects) -> Waited<()> {
    if effects.intersects(Effects::OPENS | Effects::ENDS) && call.args.count() == 0 && connection.cache.is_some() {
        session.check_statement(effects)?;
        if connection.control_unsent(&session.state, effects)? {
            session.note_error();
            call.set_result(true);
            return Ok(());
        }
    }
    run_on(CallText::Nothing, connection, session, call, effects)
}

fn run_on(
    text: CallText,
    connection: &Shared<Connection>,
    session: &PlainSession,
    call: &WrappedCall,
    effects: Effects,
) -> Waited<()> {
    session.check_statement(effects)?;
    connection.hide_custom_settings(effects, b"")?;
    connection
        .run(&session.state, effects, text, |guard| {
            call.proceed();
            session.note_error();
            let made = [Some(call.result()), guard.dbh().failed_query()];
            let adopted =
                made.iter().flatten().find_map(Stmt::of).map_or(Ok(()), |stmt| adopt_made(stmt, connection, effects));
            adopted.map(|()| !session.state.code.get().is_error())
        })
        .inspect_err(|_| connection.note_refusal())?
        .map(drop)
}

fn set_attribute(connection: &Shared<Connection>, session: &PlainSession, call: &WrappedCall) -> Waited<()> {
    let (attribute, mut outcome) = (call.args.get(0).and_then(|attribute| attribute.long()).unwrap_or(-1), Ok(()));
    connection.attributes.changing(connection.handle(), attribute, || {
        if attribute == STATEMENT_CLASS && connection.handle().dbh().is_ours() {
            outcome = set_statement_class(connection.handle().dbh(), call);
        } else {
            outcome = run_as(connection, session, call, connection.effects_of_setting(attribute));
        }
        call.result().is_true()
    });
    outcome
}

fn last_insert_id(connection: &Shared<Connection>, session: &PlainSession, call: &WrappedCall) -> Waited<()> {
    if connection.rules().server_id != ServerId::ReadOnly {
        return run_as(connection, session, call, Effects::empty());
    }
    match if let Some(name) = call.args.given(0) {
        connection.drawn_id(&session.state, name)?
    } else {
        session.state.saved_id()?
    } {
        Some(id) => {
            call.set_result(id);
            Ok(())
        }
        None => {
            let name = call.args.given(0).and_then(Value::as_bytes);
            run_on(name.map_or(CallText::Nothing, CallText::Sequence), connection, session, call, Effects::READS_ID)
        }
    }
}

/// The handle's own error serves for as long as it cannot be another task's.
fn describe_error(connection: &Connection, method: Method, call: &WrappedCall) {
    let task = Runtime::task();
    let session = connection.plain_session(&task);
    let is_private = connection.is_private_to(session.as_ref().map(|session| &*session.state))
        && !connection.is_held_by_other(&task)
        && connection.is_open();
    if is_private || call.args.count() > 0 || Connections::are_unwatched() {
        return call.proceed();
    }
    let (code, failure) =
        session.map_or((Code::NO_ERROR, None), |session| (session.state.code.get(), session.state.failure.get()));
    match method {
        Method::ErrorCode => call.set_result((!code.is_empty()).then(|| code.text())),
        _ => call.set_result(Failure::info(failure.as_ref(), code)),
    }
}
