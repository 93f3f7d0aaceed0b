--TEST--
A cached plan keeps nothing of the type bound before
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$values = [7, PHP_INT_MAX, true, null, '007', 'word', [1.5, PDO::PARAM_INT], ['007', PDO::PARAM_LOB], str_repeat('long', 100)];
$texts = ['select ?', "select coalesce(?, t) from retyped order by id", 'select id from retyped where t = ? order by id', 'select id from retyped where v = ? order by id'];
Database::all(function (Database $db) use ($values, $texts) {
    $db->table('retyped', 'v bigint, t varchar(20)');
    $db->admin()->exec("insert into retyped (v, t) values (7, '7'), (0, '007'), (1, 'other')");
    $stock = $db->plain([PDO::ATTR_EMULATE_PREPARES => false]);
    $pdo = $db->pooled(1, cache: 1);
    foreach ($texts as $sql) {
        foreach ($values as $first) {
            foreach ($values as $second) {
                // This evicts the plan, so that the first value meets a new one.
                scalar($pdo, 'select 0');
                outcome($pdo, $sql, $first);
                same(outcome($stock, $sql, $second), outcome($pdo, $sql, $second), json_encode([$sql, $first, $second]));
            }
        }
    }
});
echo "ok\n";
?>
--EXPECT--
ok
