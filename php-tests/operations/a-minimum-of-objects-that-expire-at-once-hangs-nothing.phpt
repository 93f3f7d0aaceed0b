--TEST--
A minimum of objects that expire at once hangs nothing
--FILE--
<?php

use function Async\delay;

require __DIR__ . '/../support/init.php';

$pool = new Async\Pool(function () use (&$made) {
    $made++;
    return new stdClass();
}, 2);
$pool->configure(min: 1, maxLifetime: 1e-9);
within(1.0, fn () => delay(0.05));
holds($made > 0);
echo "ok\n";
?>
--EXPECT--
ok
