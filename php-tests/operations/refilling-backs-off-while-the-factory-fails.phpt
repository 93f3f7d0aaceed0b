--TEST--
Refilling backs off while the factory fails
--FILE--
<?php

use Async\Pool;

use function Async\delay;

require __DIR__ . '/../support/init.php';

[$attempts, $isDown] = [0, true];
$pool = new Pool(function () use (&$attempts, &$isDown) {
    $attempts++;
    return $isDown ? throw new RuntimeException('down') : new stdClass();
}, 5);
$start = microtime(true);
$pool->configure(min: 3);
delay(0.5);
holds($attempts >= 2 && $attempts <= 2 + log((microtime(true) - $start) / 0.05, 2), "$attempts attempts");
throws(RuntimeException::class, $pool->acquire(...), 'down');
$isDown = false;
eventually(fn () => stats($pool) === '3 0 0 3 0');
echo "ok\n";
?>
--EXPECT--
ok
