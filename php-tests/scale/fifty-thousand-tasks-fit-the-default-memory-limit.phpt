--TEST--
Fifty thousand tasks fit the default memory limit
--INI--
memory_limit=128M
--FILE--
<?php

use Async\Pool;

use function Async\suspend;

require __DIR__ . '/../support/init.php';

$pool = new Pool(fn () => new stdClass(), 10);
same(range(0, 49_999), concurrently(50_000, fn ($number) => $pool->with(fn () => suspend() ?? $number)));
$db = Database::named('pgsql')->pooled(10);
same(range(0, 49_999), concurrently(50_000, fn ($number) => scalar($db, "select $number")));
echo "ok\n";
?>
--EXPECT--
ok
