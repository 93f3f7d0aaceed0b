--TEST--
Bad arguments are refused in the engine wording
--FILE--
<?php

use Async\Pool;
use Async\Task;

use function Async\await;
use function Async\delay;
use function Async\spawn;
use function Async\suspend;
use function Async\timeout;

require __DIR__ . '/../support/init.php';

foreach ([-1, NAN] as $seconds) {
    throws(ValueError::class, fn () => delay($seconds), 'Async\delay(): Argument #1 ($seconds) must be greater than or equal to 0');
    throws(ValueError::class, fn () => timeout($seconds, 'time'), '($seconds)');
}
delay(seconds: '0.001');
throws(TypeError::class, fn () => delay('soon'), 'must be of type float, string given');
throws(TypeError::class, fn () => eval('declare(strict_types=1); Async\delay("0");'), 'must be of type float');
throws(TypeError::class, fn () => spawn('missing'), 'Argument #1 ($fn) must be a valid callback, function "missing" not found');
throws(TypeError::class, fn () => await(new stdClass()), 'must be of type Async\Task, stdClass given');
throws(ArgumentCountError::class, fn () => suspend(1), 'expects exactly 0 arguments');
throws(Error::class, fn () => new Task(), 'Cannot directly construct');
throws(ReflectionException::class, (new ReflectionClass(Task::class))->newInstanceWithoutConstructor(...));
foreach ([Task::current(), new Pool('time', 1)] as $object) {
    throws(Error::class, fn () => clone $object);
    throws(Exception::class, fn () => serialize($object), 'not allowed');
}
same([false, false], [ini_set('async_pool.max_fibers', '-1'), ini_set('async_pool.blocking_timeout', 'long')]);
echo "ok\n";
?>
--EXPECT--
ok
