--TEST--
A ping on a silent socket times out
--FILE--
<?php

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    [$proxy, $proxied] = $db->proxied();
    $pool = $proxied->pool(1)->configure(checkTimeout: slack(0.1));
    $first = $pool->with($db->sessionOf(...));
    // The answer to the reset arrives meanwhile.
    Async\delay(slack(0.05));
    $proxy->stall();
    // A connection that has answered within half a second is not pinged.
    Async\delay(0.55);
    holds($first !== within(1.5, fn () => $pool->with($db->sessionOf(...))));
    same(1, $pool->metrics()['discards']['ping']);

    $held = $pool->acquire();
    $proxy->stall();
    $pool->release($held);
    holds($held !== within(1.5, fn () => $pool->with(fn (PDO $pdo) => $pdo)));
    same(1, $pool->metrics()['discards']['reset']);

    // The caller waits for a reset that ends its transaction.
    ($held = $pool->acquire())->exec('begin');
    $proxy->stall();
    within(1.5, fn () => $pool->release($held));
    same(2, $pool->metrics()['discards']['reset']);
});
echo "ok\n";
?>
--EXPECT--
ok
