--TEST--
Every function takes its turn or never reaches the server: pgsql
--EXTENSIONS--
pgsql
--FILE--
<?php

use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

require __DIR__ . '/turns.inc';

[$takesItsTurn, $neverReaches] = classify(
    namesOf('pgsql'),
    [
        ...words('query exec query_params prepare execute ping version jit connect_poll connection_reset connection_busy cancel_query', 'pg_'),
        ...words('send_query send_query_params send_prepare send_execute get_result get_notify consume_input flush close_stmt', 'pg_'),
        ...words('copy_to copy_from put_line end_copy put_copy_data put_copy_end change_password set_chunked_rows_size', 'pg_'),
        ...words('meta_data convert insert update delete select set_client_encoding setclientencoding field_type fieldtype field_table', 'pg_'),
        ...words('create unlink open close read write import export', 'pg_lo_', 'pg_lo'),
        ...words('pg_lo_read_all pg_loreadall pg_lo_seek pg_lo_tell pg_lo_truncate'),
    ],
    [
        ...words('dbname options port tty host service parameter_status get_pid socket socket_poll connection_status transaction_status', 'pg_'),
        ...words('last_error errormessage last_notice client_encoding clientencoding set_error_verbosity set_error_context_visibility', 'pg_'),
        ...words('escape_string escape_bytea unescape_bytea escape_literal escape_identifier trace untrace', 'pg_'),
        ...words('num_rows numrows num_fields numfields affected_rows cmdtuples last_oid getlastoid free_result freeresult field_type_oid', 'pg_'),
        ...words('name size num prtlen', 'pg_field_', 'pg_field'),
        ...words('field_is_null fieldisnull result result_seek result_error result_error_field result_status result_memory_size', 'pg_'),
        ...words('result row assoc array object all all_columns', 'pg_fetch_'),
    ],
    // Wrapped, and tested by themselves.
    words('pg_connect pg_pconnect pg_close'),
);

[$proxy, $db] = Database::named('pgsql')->proxied();
$link = pg_connect(strtr(substr($db->dsn, 6), ';', ' ') . " user=$db->user password=$db->password");
$result = fn () => pg_query($link, 'select relname from pg_class limit 1');
[$results, $last] = [array_map($result, $neverReaches), $result()];
$holder = spawn(function () use ($link, &$object) {
    pg_query($link, 'begin');
    $object = pg_lo_open($link, pg_lo_create($link), 'w');
    delay(100);
});
eventually(function () use (&$object) {
    return $object;
});
$handles = ['connection' => $link, 'filename' => '/dev/null', $link, $object];
foreach ($neverReaches as $key => $name) {
    noneReaches([$name], [...$handles, $results[$key]], fn () => $proxy->counts()['trips']);
}
allWait($takesItsTurn, [...$handles, $last], $holder->cancel(...));
echo "ok\n";
?>
--EXPECT--
ok
