--TEST--
Await all keeps positions and keys
--FILE--
<?php

use function Async\awaitAll;
use function Async\await_all;
use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

same([[], [2, 1]], [awaitAll(), awaitAll(spawn(fn () => delay(0.01) ?? 2), spawn(fn () => 1))]);
$error = new DomainException();
$tasks = fn () => yield from ['slow' => spawn(fn () => delay(0.01) ?? 1), 7 => spawn(fn () => throw $error)];
same([['slow' => 1], [7 => $error]], await_all($tasks()));
throws(TypeError::class, fn () => await_all([1]), 'only Async\Task objects, int given');
throws(TypeError::class, fn () => awaitAll(spawn(fn () => 1), 'x'), 'Argument #2 must be of type Async\Task, string given');
throws(ValueError::class, fn () => await_all((fn () => [yield 1 => spawn('time'), yield 1 => spawn('time')])()), 'twice');
echo "ok\n";
?>
--EXPECT--
ok
