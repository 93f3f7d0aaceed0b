--TEST--
Safety pgsql tasks take turns on one connection
--EXTENSIONS--
pgsql
--FILE--
<?php

use function Async\delay;

require __DIR__ . '/../support/init.php';

$db = Database::named('pgsql');
$connect = fn () => pg_connect(strtr(substr($db->dsn, 6), ';', ' ') . " user=$db->user password=$db->password", PGSQL_CONNECT_FORCE_NEW);
$link = $connect();
pg_query($link, 'create temporary table clients_turns (v int)');
concurrently(6, function ($number) use ($link) {
    same("$number", pg_fetch_result(pg_query($link, "select $number, pg_sleep(0.005)"), 0, 0));
    pg_send_query($link, "select $number");
    delay(0.002);
    same("$number", pg_fetch_result(pg_get_result($link), 0, 0));
    same(false, pg_get_result($link));
    pg_query($link, 'begin');
    pg_copy_from($link, 'clients_turns', ["$number"]);
    delay(0.005);
    pg_query($link, ['commit', 'rollback', 'select 1'][$number % 3]);
});
same(['0', '3'], pg_fetch_all_columns(pg_query($link, 'select v from clients_turns order by v')));
echo "ok\n";
?>
--EXPECT--
ok
