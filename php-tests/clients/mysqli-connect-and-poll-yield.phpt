--TEST--
Mysqli connect and poll yield
--EXTENSIONS--
mysqli
--FILE--
<?php

use Async\TimeoutException;

use function Async\timeout;

require __DIR__ . '/../support/init.php';

$db = Database::named('mysql');
$connect = fn () => new mysqli('127.0.0.1', $db->user, $db->password, 'app', $db->port());
$silent = stream_socket_server('tcp://127.0.0.1:0');
within(1.0, fn () => throws(TimeoutException::class, fn () => timeout(0.05, fn () => new mysqli('127.0.0.1', 'app', '', '', portOf($silent)))));
within(1.0, fn () => throws(TimeoutException::class, fn () => timeout(0.05, fn () => mysqli_connect('127.0.0.1', 'app', '', '', portOf($silent)))));
yields(function ($seconds) use ($connect) {
    $link = $connect();
    $link->query("select sleep($seconds)", MYSQLI_ASYNC);
    $read = $error = $reject = [$link];
    same(1, mysqli::poll($read, $error, $reject, 30));
    same('0', $link->reap_async_query()->fetch_column());
});
echo "ok\n";
?>
--EXPECT--
ok
