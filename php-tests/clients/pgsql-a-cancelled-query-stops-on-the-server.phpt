--TEST--
Pgsql a cancelled query stops on the server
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
throws(TimeoutException::class, fn () => timeout(0.1, fn () => pg_query($link, 'select pg_sleep(6) as clients_cancelled')));
eventually(fn () => $db->running('clients_cancelled') === 0, 2.0);
echo "ok\n";
?>
--EXPECT--
ok
