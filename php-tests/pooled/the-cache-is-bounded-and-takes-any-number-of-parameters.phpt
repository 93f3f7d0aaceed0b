--TEST--
The cache is bounded in bytes, and takes any number of parameters
--FILE--
<?php

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    $db->table('bulk');
    $global = "select variable_value from {$db->statusSchema()}.global_status where variable_name = 'prepared_stmt_count'";
    $held = fn (PDO $pdo) => (int) ($db->driver === 'mysql' ? [$pdo->exec('do 0'), $db->column($global)[0]][1] : scalar($pdo, 'select count(*) / 2 from pg_prepared_statements'));
    $before = $held($pdo = $db->pooled(1, cache: 1000));
    foreach (slack(1) > 1 ? [7500] : [7499, 7500, 65535, 65535, 65535] as $count) {
        $marks = implode(',', array_fill(0, $count, '(?)'));
        same($count, outcome($pdo, "insert into bulk (v) values $marks", ...range(1, $count)));
        same([[$count]], outcome($pdo, "select count(distinct v) from bulk where v in ($marks)", ...range(1, $count)));
    }
    same($before, $held($pdo), 'none is cached');

    // Each has 50 KB.
    array_map(fn (int $number) => warmUp($pdo, "select $number -- " . str_repeat('x', 50_000)), range(1, 15));
    same($before + 10, $held($pdo));
    same(5 + $db->pick(1, 0), $pdo->getPool()->metrics()['statementCache']['evictions']);
});
echo "ok\n";
?>
--EXPECT--
ok
