--TEST--
Ten million ClickHouse rows stream in little memory
--FILE--
<?php

use function Async\delay;

require __DIR__ . '/../support/init.php';

$peak = fn () => preg_match('/VmHWM:\s*(\d+)/', file_get_contents('/proc/self/status'), $match) ? $match[1] / 1024 : null;
$client = clickhouse();
$client->query('select 1')->fetchAll();
$before = $peak();
$result = $client->query('select number, toString(number) from numbers(10000000)');
delay(0.5);
same(10000000, iterator_count($result));
holds($peak() - $before < 32);
echo "ok\n";
?>
--EXPECT--
ok
