--TEST--
Every sleep lets other tasks run
--FILE--
<?php

use Async\TimeoutException;

use function Async\timeout;

require __DIR__ . '/../support/init.php';

yields(fn ($seconds) => usleep((int) ($seconds * 1e6)));
yields(fn ($seconds) => same(true, time_nanosleep((int) $seconds, (int) (fmod($seconds, 1) * 1e9))));
yields(fn ($seconds) => same(true, time_sleep_until(microtime(true) + $seconds)));
$start = hrtime(true);
same([0, 0, 0, 0, 0], within(2.5, fn () => concurrently(5, fn () => sleep(1))));
holds(hrtime(true) - $start >= 1e9, 'never early');
within(1.0, fn () => throws(TimeoutException::class, fn () => timeout(0.05, fn () => sleep(20))));
concurrently(2, fn () => throws(ValueError::class, fn () => usleep(-1)));
echo "ok\n";
?>
--EXPECT--
ok
