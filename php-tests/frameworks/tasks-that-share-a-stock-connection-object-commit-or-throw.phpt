--TEST--
Tasks that share a stock connection object commit or throw
--INI--
async_pool.log_mistakes=0
--FILE--
<?php

use function Async\await_all;
use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';
require __DIR__ . '/stock.inc';

withEachStockFramework(function (string $framework, Database $db) {
    $pauses = ['no pause' => fn () => null, 'rising pauses' => fn ($number) => delay(0.002 * $number), 'falling pauses' => fn ($number) => delay(0.002 * (10 - $number))];
    foreach ([10, 3] as $max) {
        foreach ($pauses as $name => $pause) {
            $db->admin()->exec('delete from fw_stock');
            $write = stockWriter($framework, $db, $db->pooled($max));
            [$returned, $thrown] = await_all(array_map(fn (int $number) => spawn($write, $number, fn () => $pause($number)), range(0, 9)));
            same(10, count($returned) + count($thrown));
            same([], array_diff(array_keys($returned), $db->column('select v from fw_stock')), "$framework, $name, $max connections: returned but not stored");
        }
    }
});
echo "ok\n";
?>
--EXPECT--
ok
