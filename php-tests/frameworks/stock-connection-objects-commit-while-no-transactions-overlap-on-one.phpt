--TEST--
Stock connection objects commit while no transactions overlap on one
--FILE--
<?php

use function Async\delay;

require __DIR__ . '/../support/init.php';
require __DIR__ . '/stock.inc';

withEachStockFramework(function (string $framework, Database $db) {
    $pdo = $db->pooled(3);
    $pause = fn () => delay(0.002);
    $shared = stockWriter($framework, $db, $pdo);
    array_map(fn (int $number) => inTask($shared, $number, $pause), range(0, 4));
    inTask($shared, 5, fn () => $shared(6, $pause));
    concurrently(10, fn (int $number) => stockWriter($framework, $db, $pdo)(7 + $number, $pause));
    same(range(0, 16), $db->column('select v from fw_stock order by v'), $framework);
});
echo "ok\n";
?>
--EXPECT--
ok
