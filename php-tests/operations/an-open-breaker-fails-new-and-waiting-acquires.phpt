--TEST--
An open breaker fails new and waiting acquires
--FILE--
<?php

use Async\CircuitBreakerState;
use Async\Pool;
use Async\ServiceUnavailableException;

use function Async\await;
use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

Database::all(function (Database $db) {
    $pdo = $db->pooled(1);
    foreach ([new Pool(fn () => new stdClass(), 1), $db->pool(1), $pdo->getPool()] as $pool) {
        $use = fn () => $pool === $pdo->getPool() ? (int) scalar($pdo, 'select 1') : $pool->with(fn () => 1);
        same(CircuitBreakerState::ACTIVE, $pool->getState());
        $held = $pool->acquire();
        $waiter = spawn(fn () => throws(ServiceUnavailableException::class, $use, 'circuit breaker'));
        suspend();
        $pool->deactivate();
        await($waiter);
        $pool->release($held);
        foreach ([$use, $pool->acquire(...), $pool->tryAcquire(...)] as $call) {
            throws(ServiceUnavailableException::class, $call, 'circuit breaker');
        }
        same([CircuitBreakerState::INACTIVE, '1 0 0 1 0', 4], [$pool->getState(), stats($pool), $pool->metrics()['rejected']]);
        $pool->activate();
        same(1, $use());
    }
});
echo "ok\n";
?>
--EXPECT--
ok
