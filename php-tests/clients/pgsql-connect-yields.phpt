--TEST--
Pgsql connect yields
--EXTENSIONS--
pgsql
--FILE--
<?php

use Async\TimeoutException;

use function Async\timeout;

require __DIR__ . '/../support/init.php';

$silent = stream_socket_server('tcp://127.0.0.1:0');
$connect = fn () => @pg_connect('host=127.0.0.1 connect_timeout=2 port=' . portOf($silent), PGSQL_CONNECT_FORCE_NEW);
within(1.0, fn () => throws(TimeoutException::class, fn () => timeout(0.05, $connect)));
same(array_fill(0, 5, false), within(4.0, fn () => concurrently(5, $connect)));
echo "ok\n";
?>
--EXPECT--
ok
