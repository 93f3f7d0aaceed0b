--TEST--
spawn() throws past the limit of live tasks
--FILE--
<?php

use function Async\awaitAll;
use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

same(['5000000', false], [ini_set('async_pool.max_tasks', '3'), ini_set('async_pool.max_tasks', '0')]);
$tasks = array_map(fn () => spawn(delay(...), 0.01), range(1, 3));
throws(Error::class, fn () => spawn(fn () => null), '3 are alive already (async_pool.max_tasks)');
awaitAll(...$tasks);
same([0, 1, 2], concurrently(3, fn (int $number) => $number));
echo "ok\n";
?>
--EXPECT--
ok
