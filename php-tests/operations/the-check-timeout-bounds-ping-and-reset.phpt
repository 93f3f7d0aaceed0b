--TEST--
The check timeout bounds ping and reset
--FILE--
<?php

use Async\Pool;

use function Async\delay;

require __DIR__ . '/../support/init.php';

foreach (['ping', 'reset'] as $hook) {
    $pool = new Pool(fn () => new stdClass(), 1, ...[$hook => fn ($object) => isset($object->hangs) ? delay(60) : null]);
    $pool->configure(checkTimeout: 0.02);
    within(1.0, function () use ($pool) {
        $pool->with(fn ($object) => $object->hangs = true);
        same(false, $pool->with(function ($object) {
            delay(0.05);
            return isset($object->hangs);
        }));
    });
    same(['1 0 0 2 1', [$hook => 1]], [stats($pool), array_filter($pool->metrics()['discards'])]);
}
echo "ok\n";
?>
--EXPECT--
ok
