--TEST--
Refilling survives a server that hangs up at once
--FILE--
<?php

use function Async\delay;

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $direct) {
    [$proxy, $db] = $direct->proxied();
    $pdo = $db->pooled(1);
    foreach ([$db->pool(1), $pdo->getPool()] as $pool) {
        $pool->configure(min: 1, healthcheckInterval: 0.01);
        // In the greeting, in the handshake, and in a health check.
        foreach ([1, 10, 120, 600] as $bytes) {
            eventually(fn () => $pool->idleCount() === 1);
            $proxy->cutAfter($bytes);
            $pool->retireAll();
            delay(0.1);
        }
        $proxy->cutAfter(PHP_INT_MAX);
        eventually(fn () => $pool->idleCount() === 1);
        $pool->close();
    }

    // This proxy accepts a connection, finds no server behind it, and closes it without a word.
    $nowhere = $direct->onPort(freePort())->proxied()[1];
    $pdo = $nowhere->pooled(1);
    foreach ([$nowhere->pool(1), $pdo->getPool()] as $pool) {
        $pool->configure(min: 1);
        delay(0.1);
        same('0 0 0 0 0', stats($pool));
        $pool->close();
    }
});
echo "ok\n";
?>
--EXPECT--
ok
