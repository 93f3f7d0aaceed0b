--TEST--
A connect that nobody waits for ends within the timeout of the driver
--FILE--
<?php

use function Async\timeout;

require __DIR__ . '/../support/init.php';

$silent = stream_socket_server('tcp://127.0.0.1:0');
Database::servers(function (Database $db) use ($silent) {
    $pool = $db->onPort(portOf($silent))->pool(1, [PDO::ATTR_TIMEOUT => 2]);
    throws(Async\TimeoutException::class, fn () => timeout(0.05, $pool->acquire(...)));
    holds(str_contains(Async\dump(), 'a socket'), 'it is still connecting');
    eventually(fn () => !str_contains(Async\dump(), 'internal'), 10);
});

// It does not keep the script alive either.
$code = '$pool = Database::named("pgsql")->onPort(' . portOf($silent) . ')->pool();
    throws(Async\TimeoutException::class, fn () => timeout(0.05, $pool->acquire(...)));';
same([0, ''], within(10, fn () => script($code)));
echo "ok\n";
?>
--EXPECT--
ok
