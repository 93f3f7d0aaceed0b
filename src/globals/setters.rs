//! The functions that change a setting, and which settings each changes.

use super::{functions::running_task, own::Own};
use crate::zend::{
    Args, Class, Result, Setting, Value, exception,
    wrap::{self, WrappedCall, Wrapper},
};

/// The entries of php.ini that stay everybody's, by the start of their names.
const SHARED: &[&str] = &[
    // Limits and workings of the whole process. Some cannot be undone, and setting the time limit starts it anew.
    "memory_limit",
    "max_execution_time",
    "open_basedir",
    "fiber.stack_size",
    "zend.enable_gc",
    "opcache.",
    "xdebug.",
    "async_pool.max_",
    "async_pool.stall_warning",
    // There is one response, and one session.
    "ignore_user_abort",
    "session.",
    "url_rewriter.",
    "zlib.output_",
    "tidy.clean_output",
    // A change may free a closure, and so run PHP code.
    "assert.callback",
    // Setting it again would replace what mb_substitute_character() has chosen.
    "mbstring.substitute_character",
    // The engine keeps the level for each stack.
    "error_reporting",
];

/// Finds the settings that a call may change.
struct Setter(fn(&Args) -> Vec<Setting>);

const SETTERS: &[(Setter, &str)] = &[
    (Setter(named_entry), "ini_set ini_alter ini_restore"),
    (Setter(|args| entries(args, 0, "include_path")), "set_include_path"),
    (Setter(|args| entries(args, 0, "bcmath.scale")), "bcscale"),
    (Setter(|args| entries(args, 0, "mbstring.language")), "mb_language"),
    (Setter(|args| entries(args, 1, "assert.active assert.bail assert.warning assert.exception")), "assert_options"),
    (
        Setter(|args| entries(args, 1, "iconv.input_encoding iconv.output_encoding iconv.internal_encoding")),
        "iconv_set_encoding",
    ),
    (DEFAULT_LOCALE, "locale_set_default"),
    (Setter(|_| vec![Setting::TIME_ZONE]), "date_default_timezone_set"),
    (Setter(locale), "setlocale"),
    (Setter(|_| vec![Setting::DIRECTORY]), "chdir"),
];
const DEFAULT_LOCALE: Setter = Setter(|args| entries(args, 0, "intl.default_locale"));

fn named_entry(args: &Args) -> Vec<Setting> {
    let is_own = |name: &&[u8]| !SHARED.iter().any(|start| name.starts_with(start.as_bytes()));
    Vec::from_iter(args.get(0).and_then(Value::as_bytes).filter(is_own).and_then(Setting::ini))
}

/// Without a value at that position, the call only asks.
fn entries(args: &Args, position: usize, names: &str) -> Vec<Setting> {
    let is_change = args.get(position).is_some_and(|value| !value.is_null());
    names.split(' ').filter(|_| is_change).filter_map(|name| Setting::ini(name.as_bytes())).collect()
}

fn locale(args: &Args) -> Vec<Setting> {
    let only_asks = args.get(1).is_some_and(|name| name.long() == Some(0) || name.as_bytes() == Some(b"0"));
    args.get(0)
        .and_then(|category| category.long())
        .filter(|_| !only_asks)
        .into_iter()
        .flat_map(Setting::locale)
        .collect()
}

impl Wrapper for Setter {
    fn is_idle(&self) -> bool {
        running_task().is_none()
    }

    /// The claim comes first, because the call may wait in an error handler.
    fn around(&self, call: &WrappedCall) -> Result<()> {
        let mut settings = self.0(&call.args);
        let own = running_task().filter(|_| !settings.is_empty()).map(|task| Own::of(&task));
        settings.retain(|setting| own.as_ref().is_some_and(|own| own.settings.claim(*setting)));
        call.proceed();
        if let Some(own) = own.filter(|_| call.result().is_false() && exception::check().is_ok()) {
            settings.into_iter().for_each(|setting| own.settings.disclaim(setting));
        }
        Ok(())
    }
}

pub(super) fn wrap_all() {
    static LOCALE: Class = Class::named("Locale");
    Setting::start();
    for (setter, names) in SETTERS {
        names.split(' ').for_each(|name| wrap::function(name, setter));
    }
    wrap::methods(&LOCALE, |_, name| (name == b"setDefault").then_some(&DEFAULT_LOCALE));
}
