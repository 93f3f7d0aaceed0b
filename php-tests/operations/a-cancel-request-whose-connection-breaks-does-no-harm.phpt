--TEST--
A cancel request whose connection breaks does no harm
--FILE--
<?php

use Async\TimeoutException;

use function Async\delay;
use function Async\timeout;

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $direct) {
    [$proxy, $db] = $direct->proxied();
    $pdo = $db->pooled(1);
    // The sleeping query sends nothing, so these bytes are the greeting and the handshake of the connection that cancels it.
    foreach ([1, 4, 10, 60, 100, 110, 120] as $bytes) {
        $proxy->cutAfter(PHP_INT_MAX);
        same(1, (int) scalar($pdo, 'select 1'));
        $proxy->cutAfter($bytes);
        throws(TimeoutException::class, fn () => timeout(0.02, fn () => $pdo->exec($db->sleep(2))));
        delay(0.05);
    }
    $proxy->cutAfter(PHP_INT_MAX);
    same(1, (int) scalar($pdo, 'select 1'));
});
echo "ok\n";
?>
--EXPECT--
ok
