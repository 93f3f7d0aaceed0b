--TEST--
An exception in flight survives all hooks
--FILE--
<?php

use Async\Pool;

use function Async\delay;

require __DIR__ . '/../support/init.php';

$pool = new Pool(fn () => new stdClass(), 1, fn () => delay(0.001) ?? throw new LengthException(), close: fn () => throw new RangeException('bad'));
$error = new DomainException();
$warned = warnings(fn () => same($error, throws(DomainException::class, fn () => $pool->with(fn () => throw $error))));
same([null, ['Async\Pool: closing an object threw RangeException: bad'], '0 0 0 1 1'], [$error->getPrevious(), $warned, stats($pool)]);
echo "ok\n";
?>
--EXPECT--
ok
