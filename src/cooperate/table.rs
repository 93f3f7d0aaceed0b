//! The functions and methods that may yield, and where each has its handle. PDO has its own, in `pdo`.

use super::{
    client::{Act, OnClient},
    curl::{Added, Curl},
    pgsql::{self, Pgsql},
    redis::Redis,
    stream::{OnStream, Use},
};
use crate::runtime::{OnInterrupt, Runtime};
use crate::zend::{
    Class, Result,
    wrap::{self, Wrapped, Wrapper},
};

/// A function that waits without a handle that another task could be using.
pub(super) struct Waits(OnInterrupt);

impl Waits {
    pub(super) const SEVERING: Self = Self(OnInterrupt::Sever);
    const HARMLESS: Self = Self(OnInterrupt::TimeOut);
}

impl Wrapper for Waits {
    fn is_idle(&self) -> bool {
        Runtime::active().is_none()
    }

    fn around(&self, call: &Wrapped) -> Result<()> {
        super::call(&Runtime::get().current(), self.0, || call.proceed()).1
    }
}

/// Other tasks could find a persistent stream while it is still connecting, and would free it.
fn connect_stream(call: &Wrapped) -> Result<()> {
    const PERSISTENT: i64 = 1;
    let is_persistent =
        call.args.given(4).is_some_and(|flags| flags.long().is_none_or(|flags| flags & PERSISTENT != 0));
    if is_persistent { Ok(call.proceed()) } else { Waits::SEVERING.run(call) }
}

/// It would write to its by-reference arguments after the wait, when another task may have replaced them.
fn get_dns_records(call: &Wrapped) -> Result<()> {
    if call.args.count() > 2 { Ok(call.proceed()) } else { Waits::HARMLESS.run(call) }
}

/// Names are separated by spaces.
static FUNCTIONS: &[(&dyn Wrapper, &str)] = &[
    (&Waits::HARMLESS, "sleep usleep time_nanosleep time_sleep_until stream_select"),
    (&Waits::HARMLESS, "gethostbyname gethostbynamel gethostbyaddr dns_check_record checkdnsrr"),
    (&Waits::SEVERING, "fsockopen stream_socket_server fopen file file_get_contents readfile copy get_headers"),
    (&get_dns_records, "dns_get_record"),
    (&connect_stream, "stream_socket_client"),
    (
        &OnStream(Use::Read, 0),
        "fread fgets fgetc fgetcsv fscanf fpassthru stream_get_line stream_get_contents stream_socket_recvfrom",
    ),
    (&OnStream(Use::Read, 0), "fseek rewind stream_set_read_buffer"),
    (&OnStream(Use::Read, 1), "hash_update_stream file_put_contents"),
    (&OnStream(Use::Write, 0), "fwrite fputs fputcsv fprintf vfprintf fflush stream_socket_sendto"),
    (
        &OnStream(Use::Change, 0),
        "stream_socket_enable_crypto stream_filter_append stream_filter_prepend stream_set_chunk_size",
    ),
    (&OnStream(Use::Accept, 0), "stream_socket_accept"),
    (&OnStream(Use::Copy, 0), "stream_copy_to_stream"),
    (&OnStream(Use::AskForEnd, 0), "feof"),
    (&OnStream(Use::Close, 0), "fclose"),
    (&OnClient(Act::Use, Curl), "curl_exec curl_multi_select curl_upkeep"),
    (&OnClient(Act::SetUp, Curl), "curl_setopt curl_setopt_array curl_reset curl_multi_exec"),
    (&OnClient(Act::SetUp, Added), "curl_multi_add_handle"),
    (&OnClient(Act::SetUp, Curl), "curl_multi_remove_handle curl_multi_setopt"),
    (&OnClient(Act::Close, Curl), "curl_close curl_multi_close"),
    (&pgsql::connect, "pg_connect pg_pconnect"),
    (&pgsql::close, "pg_close"),
    (
        &OnClient(Act::Use, Pgsql),
        "pg_query pg_exec pg_query_params pg_prepare pg_execute pg_ping pg_connection_reset pg_connection_busy",
    ),
    (
        &OnClient(Act::Use, Pgsql),
        "pg_send_query pg_send_query_params pg_send_prepare pg_send_execute pg_get_result pg_get_notify",
    ),
    (
        &OnClient(Act::Use, Pgsql),
        "pg_consume_input pg_flush pg_cancel_query pg_copy_to pg_copy_from pg_put_line pg_end_copy",
    ),
    (
        &OnClient(Act::Use, Pgsql),
        "pg_put_copy_data pg_put_copy_end pg_close_stmt pg_change_password pg_set_client_encoding pg_version",
    ),
    (
        &OnClient(Act::Use, Pgsql),
        "pg_meta_data pg_convert pg_insert pg_update pg_delete pg_select pg_lo_create pg_lo_unlink pg_lo_open",
    ),
    (
        &OnClient(Act::Use, Pgsql),
        "pg_lo_close pg_lo_read pg_lo_write pg_lo_read_all pg_lo_import pg_lo_export pg_lo_seek pg_lo_tell",
    ),
    (&OnClient(Act::Use, Pgsql), "pg_lo_truncate"),
];

static REDIS_CLASSES: [Class; 3] = [Class::named("Redis"), Class::named("RedisCluster"), Class::named("RedisSentinel")];

fn redis_method(name: &[u8]) -> Option<&'static dyn Wrapper> {
    match name {
        // These only read the object.
        b"__destruct" | b"getMode" | b"getOption" | b"getLastError" | b"getDBNum" | b"getDbNum" => None,
        [b'_', second, ..] if *second != b'_' => None,
        // Other tasks could find a persistent stream while it is still connecting.
        b"pconnect" | b"popen" => Some(&OnClient(Act::Block, Redis)),
        b"close" => Some(&OnClient(Act::Close, Redis)),
        b"discard" | b"unwatch" => Some(&OnClient(Act::Undo, Redis)),
        _ => Some(&OnClient(Act::Use, Redis)),
    }
}

#[cfg(mysqlnd)]
fn wrap_mysqli() {
    use super::mysqli::{LINK, Mysqli, RESULT, STATEMENT, log_in, poll};

    /// Each is a method of its class and, with the prefix, a function.
    static CALLS: &[(&Class, &str, &dyn Wrapper, &str)] = &[
        (&LINK, "mysqli_", &log_in, "__construct connect real_connect change_user"),
        (&LINK, "mysqli_", &poll, "poll"),
        (&LINK, "mysqli_", &OnClient(Act::Use, Mysqli), "query real_query multi_query execute_query"),
        (
            &LINK,
            "mysqli_",
            &OnClient(Act::Use, Mysqli),
            "prepare store_result use_result next_result reap_async_query autocommit commit",
        ),
        (
            &LINK,
            "mysqli_",
            &OnClient(Act::Use, Mysqli),
            "begin_transaction savepoint release_savepoint select_db set_charset",
        ),
        (
            &LINK,
            "mysqli_",
            &OnClient(Act::Use, Mysqli),
            "ping stat kill refresh dump_debug_info get_warnings stmt_init",
        ),
        (&LINK, "mysqli_", &OnClient(Act::Undo, Mysqli), "rollback"),
        (&LINK, "mysqli_", &OnClient(Act::Close, Mysqli), "close"),
        (
            &STATEMENT,
            "mysqli_stmt_",
            &OnClient(Act::Use, Mysqli),
            "__construct prepare execute fetch get_result store_result next_result get_warnings",
        ),
        (&STATEMENT, "mysqli_", &OnClient(Act::Use, Mysqli), "execute"),
        (&STATEMENT, "mysqli_stmt_", &OnClient(Act::SetUp, Mysqli), "send_long_data bind_param bind_result"),
        (&STATEMENT, "mysqli_stmt_", &OnClient(Act::Undo, Mysqli), "close free_result reset"),
        (
            &RESULT,
            "mysqli_",
            &OnClient(Act::Use, Mysqli),
            "__construct fetch_all fetch_array fetch_assoc fetch_object fetch_row fetch_column",
        ),
        (&RESULT, "mysqli_", &OnClient(Act::Undo, Mysqli), "close free free_result"),
    ];
    for (class, prefix, wrapper, names) in CALLS.iter().filter(|_| LINK.exists()) {
        for name in names.split(' ') {
            wrap::method(class, name, *wrapper);
            wrap::function(&[prefix, name].concat(), *wrapper);
        }
    }
}

/// Runs once every module has started.
pub fn wrap_all() {
    for (wrapper, names) in FUNCTIONS {
        names.split(' ').for_each(|name| wrap::function(name, *wrapper));
    }
    REDIS_CLASSES.iter().for_each(|class| wrap::methods(class, |_, name| redis_method(name)));
    #[cfg(mysqlnd)]
    wrap_mysqli();
}
