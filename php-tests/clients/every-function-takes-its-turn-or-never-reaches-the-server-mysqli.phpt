--TEST--
Every function takes its turn or never reaches the server: mysqli
--EXTENSIONS--
mysqli
--FILE--
<?php

use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

require __DIR__ . '/turns.inc';

$link = fn ($list) => words($list, 'mysqli_', 'mysqli::');
$statement = fn ($list) => words($list, 'mysqli_stmt_', 'mysqli_stmt::');
$result = fn ($list) => words($list, 'mysqli_', 'mysqli_result::');
[$takesItsTurn, $neverReaches] = classify(
    namesOf('mysqli'),
    [
        ...$link('__construct real_connect change_user query real_query multi_query execute_query prepare stmt_init reap_async_query'),
        ...$link('store_result use_result next_result autocommit begin_transaction commit rollback savepoint release_savepoint'),
        ...$link('select_db set_charset ping stat kill refresh dump_debug_info get_warnings options set_opt ssl_set'),
        ...$statement('__construct prepare execute fetch get_result store_result next_result get_warnings send_long_data bind_param'),
        ...$statement('bind_result attr_set data_seek result_metadata close free_result reset'),
        ...$result('__construct fetch_all fetch_array fetch_assoc fetch_object fetch_row fetch_column free free_result'),
        ...words('mysqli::connect mysqli::init mysqli_execute mysqli_result::close'),
    ],
    [
        ...$link('affected_rows character_set_name connect_errno connect_error debug errno error error_list field_count info insert_id'),
        ...$link('more_results real_escape_string escape_string sqlstate thread_id thread_safe warning_count report'),
        ...words('charset client_info client_stats client_version connection_stats host_info links_stats', 'mysqli_get_', 'mysqli::get_'),
        ...$link('get_proto_info get_server_info get_server_version'),
        ...$statement('affected_rows attr_get errno error error_list field_count insert_id more_results num_rows param_count sqlstate'),
        ...$result('data_seek fetch_field fetch_fields fetch_field_direct fetch_lengths field_seek field_tell num_fields num_rows getIterator'),
        ...words('mysqli_init mysqli_warning::next mysqli_sql_exception::getSqlState'),
    ],
    // Wrapped, and tested by themselves, but for the private constructor.
    [...$link('close poll'), 'mysqli_connect', 'mysqli_warning::__construct'],
);

[$proxy, $db] = Database::named('mysql')->proxied();
$link = new mysqli('127.0.0.1', $db->user, $db->password, 'app', $db->port());
$statement = $link->prepare('select 1');
$holder = spawn(function () use ($link, &$rows) {
    $rows = $link->query('select 1 as seq union all select 2 union all select 3', MYSQLI_USE_RESULT);
    delay(100);
});
eventually(function () use (&$rows) {
    return $rows;
});
// A connect that gets its turn goes to this test's server.
$handles = [$link, $statement, $rows, 'hostname' => '127.0.0.1', 'port' => $db->port()];
$handles += ['username' => $db->user, 'password' => $db->password, 'database' => 'app'];
// Without a variable, PHP's own bind_param() reads a count that it has not set.
$handles['vars'] = 1;
noneReaches($neverReaches, $handles, fn () => $proxy->counts()['trips']);
allWait($takesItsTurn, $handles, $holder->cancel(...));
echo "ok\n";
?>
--EXPECT--
ok
