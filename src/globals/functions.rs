//! The functions through which a script gets state of its own.

use super::{
    handlers::{HandlerChange, Handlers},
    isolation,
    loads::{self, Key, Loads},
    own::Own,
    setters, xml,
};
use crate::runtime::{Kind, Runtime, Task};
use crate::zend::{
    Args, Class, Declared, Result, Shared, error_handler, exception, loading,
    wrap::{self, WrappedCall},
};

static FIBER: Class = Class::named("Fiber");

/// `None` in the main script, whose buffers, handlers and settings are everybody's.
pub(super) fn running_task() -> Option<Shared<Task>> {
    Runtime::with_existing(Runtime::current).filter(|task| task.kind != Kind::Main)
}

fn existing_own() -> Option<Shared<Own>> {
    Own::find(&*Runtime::with_existing(Runtime::current)?)
}

fn start_buffer(call: &WrappedCall) -> Result<()> {
    let own = running_task().map(|task| (Own::of(&task), task.id));
    // A new buffer may get the address of one that has ended.
    let update = || own.iter().for_each(|(own, task)| own.buffers.update(*task));
    update();
    call.proceed();
    update();
    Ok(())
}

/// Setting, restoring or getting a handler. False if the call has been about everybody's.
fn on_handler(call: &WrappedCall, of_kind: impl Fn(&Own) -> &Handlers) -> bool {
    let Some(own) = running_task().map(|task| Own::of(&task)) else {
        call.proceed();
        return false;
    };
    let (handlers, name) = (of_kind(&own), call.args.function_name());
    if name.starts_with(b"restore") && call.args.count() == 0 && handlers.restore() {
        call.set_result(true);
        return true;
    }
    let earlier = handlers.top();
    call.proceed();
    if exception::check().is_ok() {
        if name.starts_with(b"set") {
            handlers.claim();
        }
        // An error handler is in the engine's slot, so the engine has found it.
        if let Some(earlier) = earlier.filter(|_| name.ends_with(b"exception_handler")) {
            call.set_result(earlier.shown());
        }
    }
    !name.starts_with(b"restore") || exception::check().is_err()
}

fn on_error_handler(call: &WrappedCall) -> Result<()> {
    if !on_handler(call, |own| &own.errors) && exception::check().is_ok() {
        if call.args.function_name().starts_with(b"set") {
            error_handler::note_set()
        } else {
            error_handler::note_restored()
        }
    }
    Ok(())
}

/// `frame` must surround every change of everybody's exception handler.
pub fn on_exception_handler(call: &WrappedCall, frame: HandlerChange) {
    frame(&|| {
        on_handler(call, |own| {
            own.exceptions.frame.set(Some(frame));
            &own.exceptions
        });
    });
}

fn use_internal_errors(call: &WrappedCall) -> Result<()> {
    call.proceed();
    if xml::is_called_by_us() {
        return Ok(());
    }
    let (is_on, was_on_for_all) = (xml::collects(), xml::everybody_collects());
    match running_task() {
        Some(task) => Own::of(&task).xml.set_mode(is_on),
        None => xml::set_for_everybody(is_on),
    }
    if xml::everybody_collects() && !was_on_for_all {
        Own::enrol_all();
    }
    if let Some(own) = existing_own().filter(|_| !is_on) {
        own.xml.forget_list();
    }
    Ok(())
}

fn on_xml_errors(call: &WrappedCall) -> Result<()> {
    call.proceed();
    exception::check()?;
    let Some(own) = existing_own().filter(|_| !xml::is_called_by_us()) else { return Ok(()) };
    match call.args.function_name() {
        b"libxml_get_errors" => call.set_result(own.xml.all_before(&call.result())),
        b"libxml_clear_errors" => own.xml.clear(),
        _ => own.xml.last().into_iter().filter(|_| !call.result().is_object()).for_each(|last| call.set_result(last)),
    }
    Ok(())
}

pub fn wrap_all() {
    setters::wrap_all();
    wrap::method(&FIBER, "suspend", &isolation::SuspendFiber);
    wrap::function("ob_start", &start_buffer);
    wrap::function("set_error_handler", &on_error_handler);
    wrap::function("restore_error_handler", &on_error_handler);
    wrap::function("libxml_use_internal_errors", &use_internal_errors);
    for name in ["libxml_get_errors", "libxml_get_last_error", "libxml_clear_errors"] {
        wrap::function(name, &on_xml_errors);
    }
}

pub fn listen_to_loads() {
    fn own() -> Option<Shared<Loads>> {
        existing_own().map(|own| own.loads.clone())
    }
    loading::listen(loading::Listeners {
        before_class: |name| loads::wait_for(|| Key::Class(name.into()), "the autoloading of a class", own),
        before_file: |path| {
            loads::wait_for(|| Key::File(path.into()), "a file that is included once", own);
        },
    });
}

/// `Async\isolate()`.
pub fn isolate(args: Args) -> Result<()> {
    let target = args.value(0).initialized()?;
    if !target.is_object() && !target.is_string() {
        return Err(args.type_error(0, "object|string"));
    }
    let (name, is_inherited) = (args.string(1)?, args.optional(2, Args::bool)?.unwrap_or(true));
    let declared =
        Declared::find(&target, &name)?.map_err(|(position, problem)| args.value_error(position, &problem))?;
    isolation::add(declared, &target, is_inherited, target.address() != args.value(0).address())
}
