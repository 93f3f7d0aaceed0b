--TEST--
A stalled query times out while other tasks go on
--FILE--
<?php

use Async\TimeoutException;

use function Async\spawn;
use function Async\timeout;

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $direct) {
    [$proxy, $db] = $direct->proxied();
    [$explicit, $pdo] = [$db->pool(2), $db->pooled(2)];
    foreach ([[$explicit, $explicit->with(...)], [$pdo->getPool(), fn ($body) => $body($pdo)]] as [$pool, $use]) {
        $stuck = spawn($use, function (PDO $pdo) use ($proxy, &$isStalled) {
            $pdo->beginTransaction();
            $proxy->stall();
            $isStalled = true;
            within(2.5, fn () => throws(TimeoutException::class, fn () => timeout(slack(0.3), fn () => $pdo->query('select 1'))));
        });
        $isStalled = false;
        eventually(function () use (&$isStalled) {
            return $isStalled;
        });
        same([0, 1, 2], concurrently(3, fn ($number) => $use(fn ($pdo) => (int) scalar($pdo, "select $number"))));
        within(3.0, $stuck->await(...));
        eventually(fn () => stats($pool) === '1 0 0 2 1');
    }
});
echo "ok\n";
?>
--EXPECT--
ok
