--TEST--
A task that needs a connection to itself gets one in its turn
--FILE--
<?php

use Async\PoolException;
use Async\TimeoutException;

use function Async\await;
use function Async\awaitAll;
use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    $db->table('turns');
    [, $far] = $db->proxied(0.002);
    foreach ([1, 2] as $max) {
        $pdo = $far->pipelined($max, 4);
        [$reads, $isOver] = [0, false];
        $reader = function () use ($pdo, &$reads, &$isOver) {
            for (; !$isOver; $reads++) {
                outcome($pdo, 'select cast(? as decimal)', 1);
            }
        };
        $readers = array_map(fn () => spawn($reader), range(1, 20));
        eventually(function () use (&$reads) {
            return $reads > 100;
        });
        for ($round = 0; $round < 10; $round++) {
            $before = $reads;
            inTask(function () use ($pdo, $before, &$reads) {
                $pdo->beginTransaction();
                // Each reader may have been ahead of it once.
                holds($reads - $before <= 2 * 20, $reads - $before . ' reads have ended meanwhile');
                $pdo->exec('insert into turns (v) values (1)');
                $pdo->commit();
            });
        }
        $pdo->getPool()->retireAll();
        eventually(fn () => $pdo->getPool()->stats()['discarded'] === $max);
        $isOver = true;
        awaitAll(...$readers);
    }

    // The pool's limits hold for readers too.
    $pdo = $db->pipelined(1, 2);
    $slowly = fn (float $seconds) => $db->pick("select 1 from pg_sleep($seconds)", "select 1 + sleep($seconds)");
    $pdo->getPool()->configure(acquireTimeout: 0.05);
    $slow = array_map(fn () => spawn(scalar(...), $pdo, $slowly(slack(0.3))), [1, 2]);
    suspend();
    throws(TimeoutException::class, fn () => scalar($pdo, 'select 1'));
    same([1, 1], awaitAll(...$slow));
    $last = spawn(scalar(...), $pdo, $slowly(0.05));
    suspend();
    $pdo->getPool()->close();
    throws(PoolException::class, fn () => scalar($pdo, 'select 1'), 'closed');
    same(1, await($last));
});
echo "ok\n";
?>
--EXPECT--
ok
