--TEST--
One waiter too many is refused at once
--FILE--
<?php

use Async\Pool;
use Async\ServiceUnavailableException;

use function Async\awaitAll;
use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

Database::all(function (Database $db) {
    $pdo = $db->pooled(1);
    foreach ([new Pool(fn () => new stdClass(), 1), $db->pool(1), $pdo->getPool()] as $pool) {
        $held = $pool->configure(maxWaiters: 2)->acquire();
        $waiters = array_map(fn ($number) => spawn(fn () => $pool->with(fn () => $number)), [1, 2]);
        suspend();
        throws(ServiceUnavailableException::class, $pool->acquire(...), 'maxWaiters');
        throws(ServiceUnavailableException::class, fn () => $pool === $pdo->getPool() ? $pdo->query('select 1') : $pool->with(fn () => null));
        same([null, 2], [$pool->tryAcquire(), $pool->metrics()['rejected']]);

        $pool->configure(maxWaiters: 0);
        $pool->release($held);
        same([1, 2], awaitAll(...$waiters), 'those who wait already keep their places');
        $pool->with(fn () => throws(ServiceUnavailableException::class, $pool->acquire(...)));
    }
});
echo "ok\n";
?>
--EXPECT--
ok
