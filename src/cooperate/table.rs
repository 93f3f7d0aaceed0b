//! The functions and methods that may yield, and where each has its handle. PDO has its own, in `pdo`.

use super::{
    call::{Waits, pass_on},
    client::{Act, Configured, OnClient},
    curl::{self, Added, Curl},
    multi,
    pgsql::{self, PgClient},
    redis,
    sockets::{self, OnSocket},
    stream::{self, OnStream, OnStreamOften, Use},
};
use crate::runtime::Runtime;
use crate::zend::{
    Result,
    wrap::{self, WrappedCall, Wrapper},
};

/// It would write to its by-reference arguments after the wait, when another task may have replaced them.
fn get_dns_records(call: &WrappedCall) -> Result<()> {
    if call.args.count() > 2 { pass_on(call) } else { Waits::HARMLESS.run(call) }
}

/// `exec()` adds to its array between waits, when another task may have replaced it.
fn execute(call: &WrappedCall) -> Result<()> {
    if Runtime::is_in_use() { call.args.with_detached(1, || Waits::HARMLESS.around(call)) } else { pass_on(call) }
}

/// `popen()` does not wait, but the hooks must see whose command it starts.
fn open_process(call: &WrappedCall) -> Result<()> {
    super::imports::ensure();
    pass_on(call)
}

/// `file_put_contents()` may wait for a lock, and may read its data from a stream.
fn put_contents(call: &WrappedCall) -> Result<()> {
    if call.args.get(1).is_some_and(|data| data.is_resource()) {
        OnStream(Use::Drain, 1).run(call)
    } else {
        Waits::SEVERING.run(call)
    }
}

/// Names are separated by spaces.
static FUNCTIONS: &[(&dyn Wrapper, &str)] = &[
    (&Waits::HARMLESS, "sleep usleep time_nanosleep time_sleep_until stream_select"),
    (&Waits::HARMLESS, "gethostbyname gethostbynamel gethostbyaddr dns_check_record checkdnsrr"),
    (&Waits::SEVERING, "fsockopen stream_socket_server fopen file file_get_contents readfile copy get_headers"),
    (&get_dns_records, "dns_get_record"),
    (&stream::connect, "stream_socket_client"),
    (&stream::open_persistent, "pfsockopen"),
    (&OnStreamOften(Use::Read), "fread fgets fgetc fgetcsv fscanf stream_get_line fseek rewind"),
    (
        &OnStream(Use::Read, 0),
        "fpassthru stream_get_contents stream_socket_recvfrom stream_set_read_buffer readdir rewinddir",
    ),
    (&OnStream(Use::Read, 0), "gzread gzgets gzgetc gzpassthru gzseek gzrewind"),
    (&OnStream(Use::Read, 1), "hash_update_stream"),
    (&put_contents, "file_put_contents"),
    (&OnStream(Use::Lock, 0), "flock"),
    (&execute, "exec"),
    (&open_process, "popen"),
    (&Waits::HARMLESS, "shell_exec system passthru socket_addrinfo_lookup"),
    (&OnSocket::READING, "socket_read socket_recv socket_recvfrom socket_recvmsg socket_accept"),
    (
        &OnSocket::WRITING,
        "socket_write socket_send socket_sendto socket_sendmsg socket_connect socket_addrinfo_connect",
    ),
    (&sockets::select, "socket_select"),
    (&OnStreamOften(Use::Write), "fwrite fputs fputcsv"),
    (&OnStream(Use::Write, 0), "fprintf vfprintf fflush stream_socket_sendto"),
    (&OnStream(Use::Write, 0), "gzwrite gzputs fsync fdatasync ftruncate"),
    (&OnStream(Use::Hold, 0), "fstat stream_supports_lock stream_isatty stream_get_meta_data socket_get_status"),
    (&OnStream(Use::Hold, 0), "stream_set_blocking socket_set_blocking stream_set_timeout socket_set_timeout"),
    (&OnStream(Use::Hold, 0), "stream_set_write_buffer set_file_buffer"),
    (&stream::remove_filter, "stream_filter_remove"),
    (
        &OnStream(Use::Change, 0),
        "stream_socket_enable_crypto stream_filter_append stream_filter_prepend stream_set_chunk_size",
    ),
    (&OnStream(Use::Accept, 0), "stream_socket_accept"),
    (&OnStream(Use::Copy, 0), "stream_copy_to_stream"),
    (&OnStreamOften(Use::AskForEnd), "feof gzeof"),
    (&OnStream(Use::Close, 0), "fclose gzclose"),
    (&stream::close_when_vacant, "pclose proc_close closedir"),
    (&OnClient(Act::Use, Curl), "curl_exec curl_upkeep"),
    (&multi::select, "curl_multi_select"),
    (&multi::exec, "curl_multi_exec"),
    (&multi::close, "curl_multi_close"),
    (&OnClient(Act::SetUp, Curl), "curl_reset"),
    (&curl::configure, "curl_setopt curl_setopt_array"),
    (&OnClient(Act::SetUp, Added), "curl_multi_add_handle"),
    (&OnClient(Act::SetUp, Curl), "curl_multi_remove_handle curl_multi_setopt"),
    (&OnClient(Act::Undo, Curl), "curl_multi_getcontent curl_pause"),
    (&OnClient(Act::Close, Curl), "curl_close"),
    (&pgsql::connect, "pg_connect pg_pconnect"),
    (&pgsql::close, "pg_close"),
    (&pgsql::prepare, "pg_prepare pg_send_prepare"),
    (
        &OnClient(Act::Use, PgClient),
        "pg_query pg_exec pg_query_params pg_execute pg_ping pg_connection_reset pg_connection_busy",
    ),
    (&OnClient(Act::Use, PgClient), "pg_send_query pg_send_query_params pg_send_execute pg_get_notify"),
    (&OnClient(Act::Collect, PgClient), "pg_get_result"),
    (
        &OnClient(Act::Use, PgClient),
        "pg_consume_input pg_flush pg_cancel_query pg_copy_to pg_copy_from pg_put_line pg_end_copy",
    ),
    (
        &OnClient(Act::Use, PgClient),
        "pg_put_copy_data pg_put_copy_end pg_close_stmt pg_change_password pg_set_client_encoding pg_version",
    ),
    (
        &OnClient(Act::Use, PgClient),
        "pg_meta_data pg_convert pg_insert pg_update pg_delete pg_select pg_lo_create pg_lo_unlink pg_lo_open",
    ),
    (
        &OnClient(Act::Use, PgClient),
        "pg_lo_close pg_lo_read pg_lo_write pg_lo_read_all pg_lo_import pg_lo_export pg_lo_seek pg_lo_tell",
    ),
    (
        &OnClient(Act::Use, PgClient),
        "pg_lo_truncate pg_connect_poll pg_jit pg_set_chunked_rows_size pg_setclientencoding",
    ),
    (&OnClient(Act::Use, PgClient), "pg_locreate pg_lounlink pg_loopen pg_loclose pg_loread pg_lowrite pg_loreadall"),
    (&OnClient(Act::Use, PgClient), "pg_loimport pg_loexport"),
    (&Configured(PgClient), "pg_escape_string pg_escape_bytea pg_escape_literal pg_escape_identifier"),
    (&Configured(PgClient), "pg_client_encoding pg_clientencoding pg_parameter_status"),
    (&pgsql::last_error, "pg_last_error pg_errormessage"),
    (&pgsql::last_notice, "pg_last_notice"),
    (&pgsql::look_up_name, "pg_field_type pg_fieldtype pg_field_table"),
];

#[cfg(mysqlnd)]
fn wrap_mysqli() {
    use super::mysqli::{Getter, LINK, Mysqli, RESULT, STATEMENT, WARNING, log_in, poll, prepare, wrap_iteration};
    use crate::zend::Class;

    /// Each is a method of its class and, with the prefix, a function.
    static CALLS: &[(&Class, &str, &dyn Wrapper, &str)] = &[
        (&LINK, "mysqli_", &log_in, "__construct connect real_connect change_user"),
        (&LINK, "mysqli_", &poll, "poll"),
        (&LINK, "mysqli_", &Configured(Mysqli), "real_escape_string escape_string character_set_name get_charset"),
        (
            &LINK,
            "mysqli_",
            &Getter,
            "affected_rows insert_id errno error error_list sqlstate info warning_count field_count",
        ),
        (&STATEMENT, "mysqli_stmt_", &Getter, "affected_rows insert_id errno error error_list sqlstate num_rows"),
        (&LINK, "mysqli_", &prepare, "prepare"),
        (&STATEMENT, "mysqli_stmt_", &prepare, "__construct prepare"),
        (&LINK, "mysqli_", &OnClient(Act::Use, Mysqli), "query real_query multi_query execute_query autocommit commit"),
        (&LINK, "mysqli_", &OnClient(Act::Collect, Mysqli), "store_result use_result next_result reap_async_query"),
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
        (&LINK, "mysqli_", &OnClient(Act::SetUp, Mysqli), "options set_opt ssl_set"),
        (&LINK, "mysqli_", &OnClient(Act::Undo, Mysqli), "rollback"),
        (&LINK, "mysqli_", &OnClient(Act::Close, Mysqli), "close"),
        (&STATEMENT, "mysqli_stmt_", &OnClient(Act::Use, Mysqli), "execute get_warnings"),
        (&STATEMENT, "mysqli_stmt_", &OnClient(Act::Collect, Mysqli), "fetch get_result store_result next_result"),
        (&STATEMENT, "mysqli_", &OnClient(Act::Use, Mysqli), "execute"),
        (&STATEMENT, "mysqli_stmt_", &OnClient(Act::SetUp, Mysqli), "send_long_data bind_param bind_result attr_set"),
        (&STATEMENT, "mysqli_stmt_", &OnClient(Act::Collect, Mysqli), "data_seek result_metadata"),
        (&WARNING, "mysqli_warning_", &OnClient(Act::Use, Mysqli), "__construct"),
        (&STATEMENT, "mysqli_stmt_", &OnClient(Act::Undo, Mysqli), "close free_result reset"),
        (
            &RESULT,
            "mysqli_",
            &OnClient(Act::Collect, Mysqli),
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
    crate::libraries::mysqlnd::guard_against_short_replies();
    // The function of that name makes a new link.
    wrap::method(&LINK, "init", &OnClient(Act::SetUp, Mysqli));
    wrap_iteration();
}

/// Runs once every module has started.
pub fn wrap_all() {
    for (wrapper, names) in FUNCTIONS {
        names.split(' ').for_each(|name| wrap::function(name, *wrapper));
    }
    wrap::methods(&stream::FILE_OBJECT, |_, name| (name == b"flock").then_some(&Waits::HARMLESS));
    wrap::methods(&stream::DIRECTORY, |_, name| match name {
        b"close" => Some(&stream::close_when_vacant),
        _ => Some(&OnStream(Use::Read, 0)),
    });
    redis::CLASSES.iter().for_each(|class| wrap::methods(class, |_, name| redis::method(name)));
    wrap::methods(&redis::ARRAY, |_, name| redis::array_method(name));
    #[cfg(mysqlnd)]
    wrap_mysqli();
}
