//! What happens to tasks and pools when the script ends, exits, dies or forks.

use std::cell::Cell;

use crate::runtime::{Runtime, signals, system, traps};
use crate::zend::{
    Args, Callable, Exception, Internal, Result, Site, Slot, Value, engine, error_handler, exception, fiber, handler,
    mistakes, request_local,
    wrap::{self, WrappedCall, Wrapper},
};
use crate::{api, cooperate, globals, pdo};

static FINISH_SCRIPT: Internal = Internal::new();
static FINISH_LATE_TASKS: Internal = Internal::new();
static ON_UNCAUGHT: Internal = Internal::new();

#[derive(Default)]
struct Script {
    /// The script's exception handler, and the closure that stands in for it to learn that the script has died.
    handler: Slot<(Value, Value)>,
    is_watched: Cell<bool>,
    /// The `exit()` that has stopped tasks.
    early_exit: Slot<Site>,
}
request_local!(Script);

pub fn start_module() {
    FINISH_SCRIPT.define("{end of script}", handler!(finish_script));
    FINISH_LATE_TASKS.define("{end of script}", handler!(finish_late_tasks));
    // Xdebug takes a closure whose name ends in a brace for PHP code, and reads a file name that this one lacks.
    ON_UNCAUGHT.define_unary("{uncaught exception} handler", handler!(on_uncaught));
}

/// Runs once every extension has started, so that ours is the first handler to hear of an `exit`.
pub fn wrap_all() {
    fiber::suit_xdebug();
    engine::on_exit_opcode(exit);
    engine::on_interrupt(traps::spring);
    for name in ["exit", "die"] {
        wrap::function(name, &|call: &WrappedCall| {
            call.proceed();
            let Some(thrown) = Exception::take() else { return Ok(()) };
            if thrown.is_exit() {
                exit();
            }
            Err(thrown.throw())
        });
    }
    for name in ["set_exception_handler", "restore_exception_handler", "get_exception_handler"] {
        wrap::function(name, &OnExceptionHandler);
    }
    wrap::function("pcntl_signal", &|call: &WrappedCall| {
        let signal = call.args.get(0).and_then(|signal| signal.long());
        call.proceed();
        if call.result().is_true() {
            signals::note_handler(
                signal.unwrap_or_default(),
                call.args.get(1).is_some_and(|handler| !handler.is_long()),
            );
        }
        Ok(())
    });
    for name in ["pcntl_fork", "pcntl_rfork", "pcntl_forkx"] {
        wrap::function(name, &fork);
    }
}

/// Ahead of every shutdown function of the script.
pub fn start_request() {
    FINISH_SCRIPT.queue_at_shutdown();
    Runtime::on_next_task(Some(watch_exception_handler));
}

/// Objects must be released here, because the sweep is too late for that.
pub fn end_request() {
    Runtime::on_next_task(None);
    Runtime::with_existing(end_tasks);
    Script::with_existing(|script| {
        script.handler.take();
        // Only now is the status final.
        if let Some(site) = script.early_exit.take().filter(|_| engine::exit_status() == 0) {
            mistakes::log(
                &site,
                "exit() reported success, but dropped tasks that had not finished. Await or cancel them first",
            );
        }
    });
    traps::end_request();
    api::pool::end_request();
    globals::end_request();
    error_handler::end_request();
    cooperate::end_request();
    #[cfg(feature = "clickhouse")]
    crate::clickhouse::end_request();
}

/// The last chance for work that destructors have queued.
fn end_tasks(runtime: &Runtime) {
    if engine::has_bailed_out() && !runtime.has_recovered() || runtime.is_exiting() {
        // Objects have been destructed, so frames that are still suspended cannot be unwound any more.
        abandon_everything(runtime);
    }
    runtime.main().kept.take();
    if runtime.has_leftovers() {
        engine::with_spare_memory(|| drop(exception::catch(FINISH_LATE_TASKS.call())));
        Runtime::on_next_task(None);
    }
    runtime.main().drop_attachments();
    runtime.forget_spawn_hooks();
    runtime.free_spare_fibers();
    cooperate::drop_dead_persistent_links();
}

extern "C" fn exit() {
    Runtime::with_existing(|runtime| {
        if runtime.would_drop_tasks() {
            Script::get().early_exit.set(Site::here());
        }
        runtime.exit();
    });
}

fn abandon_everything(runtime: &Runtime) {
    runtime.abandon_after_fatal_error(system::sever_and_drain);
    traps::forget_lost_tasks();
    cooperate::forget_calls();
    pdo::abandon_connections(false);
    api::pool::abandon_objects(false);
}

fn finish_script(_: Args) -> Result<()> {
    let Some(runtime) = Runtime::existing() else {
        expect_late_tasks();
        return Ok(());
    };
    if engine::has_bailed_out() {
        runtime.fail_connects();
        // Memory may be what ran out, so the rest waits until the script's own shutdown functions have had their turn.
        engine::with_spare_memory(|| abandon_everything(&runtime));
        expect_late_tasks();
        return Ok(());
    }
    if engine::exit_status() != 0 {
        runtime.exit();
    }
    finish_tasks();
    Ok(())
}

fn finish_late_tasks(_: Args) -> Result<()> {
    finish_tasks();
    Ok(())
}

/// A shutdown function may still spawn a task.
fn expect_late_tasks() {
    Runtime::on_next_task(Some(|| FINISH_LATE_TASKS.queue_at_shutdown()));
}

/// As `Runtime::drain`. What runs after `exit()` has the pools to itself.
fn drain(runtime: &Runtime) -> Option<Exception> {
    let dropped = runtime.is_exiting().then(|| runtime.all_tasks());
    let failure = runtime.drain();
    if let Some(tasks) = dropped {
        api::pool::reclaim_objects(&tasks.iter().filter(|task| task.is_done()).map(|task| task.id).collect());
    }
    failure
}

/// Lets nothing escape, because that would skip the script's own shutdown functions.
fn finish_tasks() {
    Runtime::on_next_task(None);
    let runtime = Runtime::get();

    api::pool::Observer::deliver();
    Exception::take().filter(|thrown| !thrown.is_exit()).into_iter().for_each(Exception::report_uncaught);
    if let Some(failure) = drain(&runtime) {
        engine::set_exit_status(255);
        let handler = script_handler().and_then(|handler| exception::catch(Callable::resolve(&handler)).ok()?.ok());
        let unhandled = match handler {
            Some(handler) => exception::catch(handler.call(std::slice::from_ref(failure.value()))).err(),
            None => Some(failure),
        };
        unhandled.into_iter().filter(|exception| !exception.is_exit()).for_each(Exception::report_uncaught);
        runtime.drain().into_iter().for_each(Exception::report_uncaught);
    }

    drop(Exception::take());
    expect_late_tasks();
}

/// The handler that the script has set, whether or not ours stands in for it.
fn script_handler() -> Option<Value> {
    let installed = engine::exception_handler()?;
    let pair = Script::with_existing(|script| script.handler.get()).flatten();
    Some(
        pair.filter(|(_, ours)| installed.is_object() && ours.address() == installed.address())
            .map_or(installed, |(own, _)| own),
    )
}

/// An exception that reaches the script's handler ends the script with exit status 0, just as its last line does. Only by
/// standing in for the handler can we tell the two apart.
fn watch_exception_handler() {
    let script = Script::get();
    script.is_watched.set(true);
    if let Some(own) = script_handler() {
        let ours = ON_UNCAUGHT.to_closure();
        script.handler.set((own, ours.clone()));
        engine::set_exception_handler(ours);
    }
}

fn on_uncaught(args: Args) -> Result<Value> {
    let runtime = Runtime::get();
    runtime.exit();
    let Some((own, _)) = Script::get().handler.get() else { return Ok(Value::null()) };
    let handler = Callable::resolve(&own)?
        .map_err(|reason| exception::ERROR.throw(format!("Invalid exception handler: {reason}")))?;
    // The script's tasks are gone before its handler runs, which may then use tasks and pools of its own.
    drain(&runtime).into_iter().for_each(Exception::report_uncaught);
    let outcome = handler.apply(&args.rest(0));
    runtime.exit();
    outcome
}

/// Shows the functions that read or change the exception handler the script's own.
struct OnExceptionHandler;

impl Wrapper for OnExceptionHandler {
    fn is_idle(&self) -> bool {
        Script::with_existing(|script| script.is_watched.get()) != Some(true)
    }

    fn around(&self, call: &WrappedCall) -> Result<()> {
        globals::on_exception_handler(call, |change| {
            if let Some(own) = script_handler() {
                engine::set_exception_handler(own);
            }
            change();
            watch_exception_handler();
        });
        Ok(())
    }
}

fn fork(call: &WrappedCall) -> Result<()> {
    call.proceed();
    pdo::leave_kept_to_parent();
    if let Some(runtime) = Runtime::existing().filter(|_| call.result().long() == Some(0)) {
        runtime.abandon_after_fork(system::disconnect_copy);
        traps::forget_lost_tasks();
        api::pool::abandon_objects(true);
        pdo::abandon_connections(true);
    }
    Ok(())
}
