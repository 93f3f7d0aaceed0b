//! `PDO::__construct()` and `PDO::connect()`.

use crate::cooperate;
use crate::pdo::{
    connection::{Connection, Connections, Waited},
    driver::DriverKind,
    ffi::{Constructor, Dbh, PERSISTENT, is_own_name},
    frameworks::Framework,
    keep::{KeepStore, PlainKeeping},
    pool::{PooledPdo, construct_pooled, hiding_password},
    rules::{ConnectionState, dsn, options},
};
use crate::runtime::{OnInterrupt, Runtime, Task};
use crate::zend::{Exception, Shared, Value, exception};

pub fn construct(constructor: &Constructor) -> Waited<()> {
    let options = constructor.args().get(3).cloned().unwrap_or_default();
    let is_set = |attribute| options.at(attribute).is_some_and(|value| value.is_truthy());
    let (is_pooled, is_persistent) = (
        is_set(options::ENABLED),
        is_set(PERSISTENT) && !options.at(PERSISTENT).is_some_and(|name| is_own_name(&name)),
    );
    let task = Runtime::active().map(|runtime| runtime.current());
    if let Some(task) = task.as_ref().filter(|_| is_persistent && !is_pooled) {
        wait_for_persistent_connections(task)?;
    }
    let this = constructor.this().unwrap_or_default();
    let is_unshared =
        |own: &Connection| !own.is_pooled() && (Connections::are_unwatched() || !Runtime::has_had_tasks());
    if let Some(former) = Connections::find(&this).filter(|own| own.handle().dbh().is_ours() && is_unshared(own)) {
        return construct_again(constructor, &former, &options);
    }
    let (former, is_connected) = (Connections::find(&this), Dbh::of(&this).and_then(Dbh::driver_name).is_some());
    let is_known = || {
        !Connections::are_unwatched()
            && (former.as_ref().is_some_and(|former| !former.is_unseen()) || PooledPdo::of(&this).is_some())
    };
    if is_connected && (is_pooled || is_known()) {
        return Err(Constructor::refuse_second_call());
    }
    task.iter().for_each(Framework::note_connect);
    if is_pooled {
        return constructor
            .occupying(|| construct_pooled(constructor, &options))?
            .and_then(|()| Framework::check_connect());
    }
    refuse_ignored_options(constructor, &options)?;
    let connect = |args: Option<&[Value; 4]>| {
        let attempt = || match &task {
            // To other tasks, a PDO that is connecting again would look usable.
            Some(task) if !is_persistent && !is_connected => {
                let (object, outcome) = cooperate::call(task, OnInterrupt::Sever, || constructor.connect(args));
                outcome.and(object)
            }
            _ => constructor.connect(args),
        };
        if is_connected || KeepStore::with(KeepStore::is_empty) { attempt() } else { making_room(constructor, attempt) }
    };
    if let Some(keeping) = PlainKeeping::of(constructor, &options).filter(|_| !is_connected) {
        return keeping.construct(|args| connect(Some(args))).and_then(|()| Framework::check_connect());
    }
    let outcome = connect(None);
    if let Some(former) = former.filter(|former| !former.handle().has_objects()) {
        Connections::unregister(&former);
    }
    note_connected(&outcome?, &options);
    Framework::check_connect()
}

/// The object has a handle that we may keep, which goes to another. Its statements go on with it, until the request ends.
#[cold]
fn construct_again(constructor: &Constructor, former: &Connection, options: &Value) -> Waited<()> {
    // A large object's stream finds its connection through the object, and ends with its transaction.
    former.roll_back_or_close();
    former.handle().guard().inspect(|guard| guard.driver().close_stale_streams());
    let former_object = constructor.start_afresh()?;
    if let Err(thrown) = construct(constructor) {
        exception::set_aside(|| exception::ignore(constructor.swap_handle_with(&former_object)));
        return Err(thrown);
    }
    if let Some(new) =
        constructor.this().as_ref().and_then(Connections::find).filter(|new| !new.handle().dbh().is_persistent())
    {
        new.attributes.take_over(new.handle(), former.handle().dbh(), options);
    }
    if former.handle().has_dependants() {
        std::mem::forget(former_object);
    }
    Ok(())
}

/// If the server has too many connections, those that this process keeps make room.
fn making_room(constructor: &Constructor, connect: impl Fn() -> Waited<Value>) -> Waited<Value> {
    let kind = || DriverKind::named(dsn::split(constructor.args().get(0)?.as_bytes()?)?.0).ok();
    let Some(kind) = kind() else { return connect() };
    let is_tracked = kind.is_asked_for_tracking();
    match exception::catch(connect()) {
        Err(refusal) if kind.has_no_room(&refusal) && KeepStore::with(KeepStore::close_everything) => {
            KeepStore::let_server_notice()?;
            constructor.start_afresh()?;
            if is_tracked { kind.connecting_with_tracking(connect) } else { connect() }
        }
        outcome => outcome.map_err(Exception::throw),
    }
}

/// A pool that is switched off on purpose is no mistake.
fn refuse_ignored_options(constructor: &Constructor, given: &Value) -> Waited<()> {
    let is_given = |(_, attribute): &&(&str, i64)| given.at(*attribute).is_some();
    let ignored =
        (given.count() > 0 && given.at(options::ENABLED).is_none()).then(|| options::ALL.iter().find(is_given));
    ignored.flatten().map_or(Ok(()), |(name, _)| {
        let problem = format!("must have PDO::ATTR_POOL_ENABLED, be it true or false, because it has PDO::{name}");
        hiding_password(|| Err(constructor.args().value_error(3, &problem)))
    })
}

/// PDO checks the persistent connection that it finds, which another task may be in the middle of using, and does not
/// expect to be interrupted. So its constructor waits until no other task has one, and then blocks.
fn wait_for_persistent_connections(task: &Task) -> Waited<()> {
    let is_taken = |other: &Shared<Connection>| other.handle().dbh().is_persistent() && other.is_held_by_other(task);
    while let Some(other) = Connections::all().into_iter().find(is_taken) {
        other.exclusively(|| Ok(()))?;
    }
    Ok(())
}

fn note_connected(object: &Value, options: &Value) {
    let is_watched = !Connections::are_unwatched();
    if !is_watched {
        Connections::note_unwatched();
    }
    // PDO may have connected a persistent handle again, even one that we had given up.
    if let Some(known) = Connections::find(object) {
        known.handle().forget_session();
        if !known.is_open() {
            Connections::unregister(&known);
        }
    }
    let Ok(connection) = Connections::register(object) else { return };
    connection.attributes.note_options(connection.handle(), options);
    if is_watched && !connection.handle().dbh().is_persistent() {
        Connections::watch();
        connection.update(ConnectionState::start_clean);
    }
}
