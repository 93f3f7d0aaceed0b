--TEST--
Pgsql calls yield
--EXTENSIONS--
pgsql
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$db = Database::named('pgsql');
$connect = fn () => pg_connect(strtr(substr($db->dsn, 6), ';', ' ') . " user=$db->user password=$db->password", PGSQL_CONNECT_FORCE_NEW);
$links = array_map(fn () => $connect(), range(0, 10));
$calls = [
    fn ($link, $seconds) => pg_query($link, "select 1, pg_sleep($seconds)"),
    fn ($link, $seconds) => pg_query_params($link, 'select 1, pg_sleep($1)', [$seconds]),
    fn ($link, $seconds) => pg_prepare($link, '', 'select 1, pg_sleep($1)') ? pg_execute($link, '', [$seconds]) : null,
    fn ($link, $seconds) => pg_send_query($link, "select 1, pg_sleep($seconds)") ? [pg_get_result($link), pg_get_result($link)][0] : null,
];
foreach ($calls as $call) {
    $free = [$connect(), ...array_slice($links, 1)];
    yields(function ($seconds) use ($call, &$free) {
        same('1', pg_fetch_result($call(array_pop($free), min($seconds, 2)), 0, 0));
    });
}
echo "ok\n";
?>
--EXPECT--
ok
