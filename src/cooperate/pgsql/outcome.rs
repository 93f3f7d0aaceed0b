//! The last error of a connection, and the notices of a link.

use super::{calls::PgClient, links};
use crate::cooperate::{
    client::{Client, subject},
    session::{Session, outcome::Place, settings::are_equal},
};
use crate::zend::{Array, Result, Value, exception, wrap::WrappedCall};

/// libpq has no way to set it.
pub const ERROR: Place = Place {
    read: |handle, left_out| left_out.unwrap_or_else(|| links::last_error(handle)),
    put: |handle, saved| are_equal(saved, &links::last_error(handle)),
};

pub const NOTICES: Place = Place {
    read: |link, _| {
        let notices = links::swap_notices(link, Array::new()).into();
        links::swap_notices(link, Array::copy_of(&notices));
        notices
    },
    put: |link, saved| {
        links::swap_notices(link, Array::copy_of(saved));
        true
    },
};

pub fn last_error(call: &WrappedCall) -> Result<()> {
    call.proceed();
    exception::check()?;
    let own = |handle: Value| Session::find(links::connection(&handle)?)?.outcome.hidden(&ERROR, &handle);
    if let Some(own) = PgClient::handle(call).and_then(own) {
        call.set_result(own);
    }
    Ok(())
}

pub fn last_notice(call: &WrappedCall) -> Result<()> {
    const CLEAR: i64 = 3;
    let link = subject(call).filter(|link| links::connection(link).is_some()).unwrap_or_default();
    match Session::find(link.address()) {
        Some(session) if call.args.get(1).and_then(|mode| mode.long()) == Some(CLEAR) => {
            session.outcome.replace(&NOTICES, &link, Array::new().into());
            call.set_result(true);
        }
        Some(session) => session.outcome.showing(&NOTICES, &link, || call.proceed()),
        None => call.proceed(),
    }
    Ok(())
}
