--TEST--
Old and idle objects are retired
--FILE--
<?php

use Async\Pool;

use function Async\delay;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

$pool = new Pool(fn () => new stdClass(), 1, maxLifetime: slack(0.05));
$first = $pool->with(fn ($object) => $object);
same($first, $pool->with(fn ($object) => $object));
delay(slack(0.05));
holds($first !== $pool->with(fn ($object) => delay(slack(0.05)) ?? $object));
same('0 0 0 2 2', stats($pool));

$pool = new Pool(fn () => new stdClass(), 10, idleTimeout: slack(0.15));
concurrently(10, fn () => $pool->with(fn () => suspend()));
same(10, count($pool));
for ($i = 0; $i < 20; $i++) {
    $pool->with(fn () => delay(slack(0.01)));
}
same('1 0 0 10 9', stats($pool));
echo "ok\n";
?>
--EXPECT--
ok
