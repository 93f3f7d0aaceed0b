--TEST--
Metrics count cache hits misses and evictions
--FILE--
<?php

require __DIR__ . '/../support/init.php';

Database::all(function (Database $db) {
    $pdo = $db->pooled(1, cache: 2);
    foreach ([1, 2, 1, 1, 3, 1, 2] as $number) {
        $pdo->prepare("select $number where 1 = ?")->execute([1]);
    }
    same(['hits' => 3, 'misses' => 4, 'evictions' => 2], $pdo->getPool()->metrics()['statementCache']);
    $pdo->getPool()->retireAll();
    same(3, $pdo->getPool()->metrics()['statementCache']['hits'], 'counters outlive connections');
});
echo "ok\n";
?>
--EXPECT--
ok
