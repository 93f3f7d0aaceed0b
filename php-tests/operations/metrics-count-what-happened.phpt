--TEST--
Metrics count what happened
--FILE--
<?php

use Async\Pool;
use Async\TimeoutException;

use function Async\await;
use function Async\delay;
use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

Database::all(function (Database $db) {
    $pdo = $db->pooled(2);
    foreach ([new Pool(fn () => new stdClass(), 2), $db->pool(2), $pdo->getPool()] as $pool) {
        [$first, $second] = [$pool->acquire(), $pool->acquire()];
        throws(TimeoutException::class, fn () => $pool->acquire(0.03));
        $waiter = spawn(fn () => $pool->with(fn () => null));
        suspend();
        same($pool->stats(), array_slice($pool->metrics(), 0, 5));
        delay(0.03);
        $pool->release($first);
        await($waiter);
        $pool->discard($second);
        $pool->close();

        $metrics = $pool->metrics();
        $expected = ['idle' => 0, 'busy' => 0, 'waiting' => 0, 'created' => 2, 'discarded' => 2, 'min' => 0, 'max' => 2, 'peak' => 2, 'acquires' => 3, 'waits' => 2, 'timeouts' => 1, 'rejected' => 0];
        same($expected, array_slice($metrics, 0, 12));
        same([['manual' => 1, 'closed' => 1], ['hits' => 0, 'misses' => 0, 'evictions' => 0]], [array_filter($metrics['discards']), $metrics['statementCache']]);
        foreach (['waitSeconds' => [2, 0.06], 'holdSeconds' => [3, 0.12]] as $name => [$count, $least]) {
            ['count' => $counted, 'sum' => $sum, 'buckets' => $buckets] = $metrics[$name];
            $sorted = array_values($buckets);
            sort($sorted);
            same([$count, $count, $sorted], [$counted, $buckets['+Inf'], array_values($buckets)], $name);
            holds($sum >= $least && $buckets['0.025'] <= $count - 2, "$name: $sum");
        }
    }
});
echo "ok\n";
?>
--EXPECT--
ok
