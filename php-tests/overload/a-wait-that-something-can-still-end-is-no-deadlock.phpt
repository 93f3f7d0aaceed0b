--TEST--
A wait that something can still end is no deadlock
--FILE--
<?php

use function Async\await;
use function Async\awaitAll;
use function Async\delay;
use function Async\spawn;
use function Async\timeout;

require __DIR__ . '/../support/init.php';

$pool = fn () => new Async\Pool(fn () => new stdClass(), 1);
$expires = fn (Closure $body) => throws(Async\TimeoutException::class, $body);
$cases = [
    fn ($pool) => $pool->with(fn () => $expires(fn () => $pool->acquire(1.5))),
    fn ($pool) => $expires(fn () => timeout(1.5, fn () => $pool->with(fn () => $pool->acquire()))),
    fn ($pool) => $expires(fn () => timeout(1.5, fn () => inTask($pool->with(...), fn () => inTask($pool->acquire(...))))),
    fn ($pool) => $pool->with(fn () => [$child = spawn($pool->acquire(...)), $expires(fn () => timeout(1.5, fn () => await($child)))]),
    fn ($pool) => awaitAll(spawn($pool->with(...), fn () => delay(1.5)), spawn($pool->with(...), fn () => null)),
    function ($pool) {
        $object = $pool->acquire();
        spawn(fn () => [delay(1.5), $pool->release($object)]);
        same($object, $pool->acquire());
    },
];
awaitAll(...array_map(fn ($case) => spawn($case, $pool()), $cases));
echo "ok\n";
?>
--EXPECT--
ok
