--TEST--
Safety pgsql no call gets a cancelled reply
--EXTENSIONS--
pgsql
--FILE--
<?php

use Async\TimeoutException;

use function Async\timeout;

require __DIR__ . '/../support/init.php';

$db = Database::named('pgsql');
$connect = fn () => pg_connect(strtr(substr($db->dsn, 6), ';', ' ') . " user=$db->user password=$db->password", PGSQL_CONNECT_FORCE_NEW);
$link = $connect();
throws(TimeoutException::class, fn () => timeout(0.05, fn () => pg_query($link, "select 'cancelled', pg_sleep(1)")));
same(false, @pg_query($link, "select 'next'"));
same(true, pg_connection_reset($link));
same('own', pg_fetch_result(pg_query($link, "select 'own'"), 0, 0));
echo "ok\n";
?>
--EXPECT--
ok
