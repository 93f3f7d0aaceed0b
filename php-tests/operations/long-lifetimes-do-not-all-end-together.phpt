--TEST--
Long lifetimes do not all end together
--FILE--
<?php

use Async\Pool;

use function Async\delay;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

$ages = [];
$pool = new Pool(fn () => (object) ['born' => hrtime(true)], 100, close: function ($object) use (&$ages) {
    $ages[] = (hrtime(true) - $object->born) / 1e9;
});
$pool->configure(maxLifetime: 10.01, healthcheckInterval: 0.01);
concurrently(100, fn () => $pool->with(fn () => suspend()));
delay(9.0);
eventually(fn () => count($pool) === 0, 4.0);
same(100, count($ages));
holds(min($ages) >= 9.5 && min($ages) < 10.0, 'the first went after ' . min($ages));
holds(max($ages) - min($ages) > 0.1, 'they are spread');
echo "ok\n";
?>
--EXPECT--
ok
