--TEST--
Health checks leave busy objects alone and keep nothing alive
--FILE--
<?php

use Async\DeadlockException;
use Async\Pool;

require __DIR__ . '/../support/init.php';

[$pinged, $closed] = [new ArrayObject(), new ArrayObject()];
$pool = new Pool(fn () => new stdClass(), 2, ping: fn ($object) => $pinged->append($object), close: fn ($object) => $closed->append($object));
[$busy, $idle] = [$pool->acquire(), $pool->acquire()];
$pool->release($idle);
$pool->configure(healthcheckInterval: 0.01, leakThreshold: 1000);
eventually(fn () => count($pinged) >= 3);
same(false, in_array($busy, (array) $pinged, true));
throws(DeadlockException::class, fn () => $pool->with(fn () => $pool->acquire()));
$pool->release($busy);
$reference = WeakReference::create($pool);
unset($pool);
gc_collect_cycles();
eventually(fn () => $reference->get() === null && count($closed) === 2);

$code = '$pool = new Pool(fn () => new stdClass(), 2, ping: fn () => delay(60)); $pool->configure(min: 2, healthcheckInterval: 0.01); delay(0.05); echo "end";';
same([0, 'end'], within(5.0, fn () => script($code)));
echo "ok\n";
?>
--EXPECT--
ok
