--TEST--
Only a pool of connections passes over a waiter that cannot finish
--FILE--
<?php

use function Async\awaitAll;
use function Async\delay;
use function Async\spawn;
use function Async\timeout;

require __DIR__ . '/../support/init.php';

$orders = [];
foreach ([Database::named('sqlite')->pool(1), new Async\Pool(fn () => new stdClass(), 1)] as $pool) {
    $order = [];
    $use = function (string $name, float $seconds) use ($pool, &$order) {
        $pool->with(function () use ($name, $seconds, &$order) {
            $order[] = $name;
            delay($seconds);
        });
    };
    $hurried = fn () => throws(Async\TimeoutException::class, fn () => timeout(0.6, fn () => $use('hurried', 0.4)));
    awaitAll(spawn($use, 'first', 0.4), spawn($hurried), spawn($use, 'patient', 0.4));
    $orders[] = $order;
}
same([['first', 'patient'], ['first', 'hurried', 'patient']], $orders);
echo "ok\n";
?>
--EXPECT--
ok
