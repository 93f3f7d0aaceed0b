--TEST--
A cached plan is reused for ordinary values and for parameters with a cast
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$db = Database::named('pgsql');
$db->table('reused', 'v bigint, at timestamp');
$pdo = $db->pooled(1, cache: 8);
$runs = fn (string $text) => scalar($pdo, "select generic_plans + custom_plans from pg_prepared_statements where statement = '$text'");
foreach ([['v = ?', '7', 4], ['at = ?::timestamp', '2024-05-06 07:08:09', 4], ['at = ?', '2024-05-06 07:08:09', 1]] as [$condition, $value, $expected]) {
    array_map(fn () => same([], outcome($pdo, "select id from reused where $condition", $value)), range(1, 4));
    same($expected, $runs('select id from reused where ' . strtr($condition, ['?' => '$1'])), $condition);
}
echo "ok\n";
?>
--EXPECT--
ok
