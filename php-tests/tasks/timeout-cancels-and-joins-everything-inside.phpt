--TEST--
Timeout cancels and joins everything inside
--FILE--
<?php

use Async\CancelledException;
use Async\TimeoutException;

use function Async\delay;
use function Async\spawn;
use function Async\timeout;

require __DIR__ . '/../support/init.php';

same([1, 2], [timeout(5, fn () => delay(0.001) ?? 1), timeout(INF, fn () => 2)]);
within(1, function () use (&$inner) {
    throws(TimeoutException::class, function () use (&$inner) {
        timeout(0.01, function () use (&$inner) {
            $inner = spawn(fn () => delay(20));
            throw throws(CancelledException::class, fn () => delay(20));
        });
    }, '0.01 s');
});
same(true, $inner->isDone());
delay(0.001);

throws(TimeoutException::class, fn () => timeout(0.01, fn () => throw throws(CancelledException::class, fn () => timeout(20, fn () => delay(20)))));
same('outer goes on', timeout(20, fn () => throws(TimeoutException::class, fn () => timeout(0, fn () => delay(20))) ? 'outer goes on' : null));
echo "ok\n";
?>
--EXPECT--
ok
