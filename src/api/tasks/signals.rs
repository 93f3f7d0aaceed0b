//! The functions that take signals over.

use crate::runtime::{Runtime, signals, traps};
use crate::zend::{Args, Result, exception};

fn set_of(args: Args) -> Result<signals::Set> {
    if args.count() == 0 || args.rest(0).count() > args.count() {
        let name = String::from_utf8_lossy(args.function_name());
        return Err(
            exception::VALUE_ERROR.throw(format!("{name}() needs one or more signals, as positional arguments"))
        );
    }
    let one = |position| {
        let signal = args.int(position)?;
        signals::set_of(signal).ok_or_else(|| {
            args.value_error(position, &format!("must be a signal that a script may handle, {signal} given"))
        })
    };
    (0..args.count()).try_fold(0, |set, position| Ok(set | one(position)?))
}

pub fn wait_for(args: Args) -> Result<i64> {
    traps::wait_for(&Runtime::get(), set_of(args)?)
}

pub fn shut_down_on(args: Args) -> Result<()> {
    traps::shut_down_on(&Runtime::get(), set_of(args)?)
}

pub fn dump_on(args: Args) -> Result<()> {
    traps::dump_on(&Runtime::get(), set_of(args)?)
}
