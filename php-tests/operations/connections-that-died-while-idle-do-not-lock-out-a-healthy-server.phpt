--TEST--
Connections that died while idle do not lock out a healthy server
--FILE--
<?php

use Async\CircuitBreakerState;
use Async\ConsecutiveFailures;

use function Async\await;
use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $direct) {
    [$proxy, $db] = $direct->proxied();
    [$explicit, $pdo] = [$db->pool(6), $db->pooled(6)];
    foreach ([[$explicit, $explicit->with(...)], [$pdo->getPool(), fn ($body) => await(spawn($body, $pdo))]] as [$pool, $use]) {
        $pool->setCircuitBreakerStrategy(new ConsecutiveFailures(3, 60));
        array_map($pool->release(...), array_map(fn () => $pool->acquire(), range(1, 6)));
        $proxy->reset();
        delay(0.01);
        foreach ([1, 2] as $number) {
            same($number, (int) $use(fn ($pdo) => scalar($pdo, "select $number")));
        }
        same(CircuitBreakerState::ACTIVE, $pool->getState());
    }
});
echo "ok\n";
?>
--EXPECT--
ok
