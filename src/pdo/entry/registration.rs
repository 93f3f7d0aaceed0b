//! What happens once, when the module starts.

use crate::api::pool::{Inspector, inspect_objects_with};
use crate::pdo::{
    connection::Connections,
    ffi::{PDO, take_over_objects, wrap_constructors},
    rules::options,
};

pub fn declare() {
    if PDO.resolve().is_null() {
        return;
    }
    PDO.extend(&super::extras::methods(), &options::ALL);
    inspect_objects_with(Inspector {
        class: &PDO,
        damage: |object| Connections::find(object)?.damage(),
        disown: |object| Connections::of(object).into_iter().for_each(|connection| connection.disown()),
    });
}

pub fn wrap_all() {
    take_over_objects(super::objects::HOOKS);
    wrap_constructors(super::construct::construct);
    super::methods::wrap_all();
    crate::pdo::statement::wrap_all();
}
