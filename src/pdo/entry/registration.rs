//! What happens once, when the module starts.

use super::{construct, extras, methods, objects};
use crate::api::pool::{Inspector, inspect_objects_with};
use crate::pdo::{
    connection::Connections,
    ffi::{self, PDO},
    state::options,
    statement,
};

pub fn declare() {
    if PDO.resolve().is_null() {
        return;
    }
    PDO.extend(&extras::methods(), &options::ALL);
    inspect_objects_with(Inspector {
        class: &PDO,
        damage: |object| Connections::find(object)?.damage(),
        disown: |object| Connections::of(object).into_iter().for_each(|connection| connection.disown()),
    });
}

pub fn wrap_all() {
    ffi::take_over_objects(objects::HOOKS);
    ffi::wrap_constructors(construct::construct);
    methods::wrap_all();
    statement::wrap_all();
}
