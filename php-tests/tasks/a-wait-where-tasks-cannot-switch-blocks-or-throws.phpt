--TEST--
A wait where tasks cannot switch blocks or throws
--INI--
async_pool.blocking_timeout=0.1
--FILE--
<?php

use Async\TimeoutException;

use function Async\await;
use function Async\delay;
use function Async\spawn;
use function Async\suspend;
use function Async\timeout;

require __DIR__ . '/../support/init.php';

$task = spawn(fn () => 1);
withoutSwitching(fn () => [delay(0.001), suspend()]);
throws(Error::class, fn () => withoutSwitching(fn () => await($task)), 'Cannot wait for task #1 here');
throws(Error::class, fn () => withoutSwitching(fn () => delay(20)), 'async_pool.blocking_timeout');
throws(Error::class, fn () => withoutSwitching(fn () => sleep(20)), 'async_pool.blocking_timeout');
throws(TimeoutException::class, fn () => withoutSwitching(fn () => timeout(0.01, fn () => delay(20))));
$inDestructor = fn () => inDestructor(fn () => await($task));
PHP_VERSION_ID < 80400 ? throws(Error::class, $inDestructor, 'destructor') : $inDestructor();
same(1, await($task));
withoutSwitching(fn () => delay(0.15));
echo "ok\n";
?>
--EXPECT--
ok
