--TEST--
Long lists and wide tables work or name their limit
--FILE--
<?php

use Async\ClickHouse\ClickHouseException;
use Async\ClickHouse\ProtocolException;

require __DIR__ . '/../support/init.php';

$client = clickhouse();
$count = fn (int $ids) => $client->query('select length({ids:Array(UInt32)})', ['ids' => range(1_000_001, 1_000_000 + $ids)])->fetchOne();
same(16_000, $count(16_000));
foreach (slack(1) > 1 ? [17_000] : [17_000, 100_000, 1_000_000] as $ids) {
    $error = within(20.0, fn () => throws(ClickHouseException::class, fn () => $count($ids), 'Parameter "ids" takes ' . (8 * $ids + 1) . ' bytes'));
    holds(str_contains($error->getMessage(), '131072 unless http_max_field_value_size'));
    same(1, $count(1));
}
throws(ProtocolException::class, fn () => $client->query('select 1', [], ['settings' => ['log_comment' => str_repeat('a', 70_000)]]), '64 KiB');

$columns = array_map(fn (int $number) => str_repeat('c', 150) . $number, range(1, 2000));
$client->query('create or replace table wide (' . implode(' UInt16, ', $columns) . ' UInt16) engine = Memory', [], ['settings' => ['max_query_size' => 1 << 20]]);
$client->insert('wide', $columns, [range(1, 2000), array_reverse($row = array_combine($columns, range(1, 2000)))]);
same([$row, $row], $client->query('select * from wide')->fetchAll());
echo "ok\n";
?>
--EXPECT--
ok
