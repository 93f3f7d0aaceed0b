--TEST--
A timeout while waiting for a notification keeps the connection listening
--FILE--
<?php

use function Async\timeout;

require __DIR__ . '/../support/init.php';

$db = Database::named('pgsql');
$listen = function (PDO $pdo) use ($db) {
    $pdo->exec('listen patience');
    $session = $db->sessionOf($pdo);
    $wait = fn () => driverCall($pdo, 'pgsqlGetNotify', PDO::FETCH_ASSOC, 20000);
    foreach (['first', 'second'] as $payload) {
        throws(Async\TimeoutException::class, fn () => timeout(slack(0.05), $wait));
        $db->admin()->exec("notify patience, '$payload'");
        same($payload, $wait()['payload']);
    }
    same($session, $db->sessionOf($pdo));
};
inTask($listen, $db->plain());
inTask($listen, $db->pooled(1));
$db->pool(1)->with($listen);
echo "ok\n";
?>
--EXPECT--
ok
