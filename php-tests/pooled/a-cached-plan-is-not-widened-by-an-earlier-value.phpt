--TEST--
A cached plan is not widened by an earlier value
--FILE--
<?php

require __DIR__ . '/../support/init.php';

// Oracle's MySQL prepares a statement anew for a value that its parameter cannot hold, and then keeps the wider type.
$cases = [
    ['select v + ? from widening', '1.50', '7'],
    ['select coalesce(?, v) from widening', '1e3', '7'],
    ['select coalesce(?, d) from widening', '2024-05-06 07:08:09', '2024-05-06'],
    ['select date_add(?, interval 1 day)', '2024-05-06 07:08:09', '2024-05-06'],
];
Database::each('mysql', function (Database $db) use ($cases) {
    $db->table('widening', 'v bigint, d date');
    $db->admin()->exec("insert into widening (v, d) values (1, '2020-01-01')");
    $pdo = $db->pooled(1, cache: 8);
    foreach ($cases as [$sql, $wide, $narrow]) {
        foreach ([$narrow, $wide, $narrow] as $value) {
            $expected = outcome($db->plain([PDO::ATTR_EMULATE_PREPARES => false]), $sql, $value);
            holds(is_array($expected), $sql);
            same($expected, inTask(outcome(...), $pdo, $sql, $value), "$sql with $value");
        }
    }
});
echo "ok\n";
?>
--EXPECT--
ok
