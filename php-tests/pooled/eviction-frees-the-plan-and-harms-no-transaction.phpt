--TEST--
Eviction frees the plan and harms no transaction
--FILE--
<?php

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    $db->table('evicted');
    $pdo = $db->pooled(1, cache: 3);
    $global = "select variable_value from {$db->statusSchema()}.global_status where variable_name = 'prepared_stmt_count'";
    $before = $db->driver === 'mysql' ? (int) $db->column($global)[0] : 0;
    // A PostgreSQL plan comes with its guard, and the count takes a place in the cache without having one.
    $count = "select count(*) / 2 from pg_prepared_statements where name like 'async%'";
    $plans = fn () => $db->driver === 'mysql' ? (int) scalar($pdo, $global) - $before : outcome($pdo, $count)[0][0];
    $kept = array_map(fn ($number) => [warmUp($pdo, "select $number"), $pdo->query("select $number")][1], range(1, 10));
    same($db->pick(2, 3), $plans());
    same([true, 1], [$kept[0]->execute(), $kept[0]->fetchColumn()]);

    $pdo->beginTransaction();
    array_map(fn ($number) => [$pdo->prepare("insert into evicted (v) values ($number)")->execute(), warmUp($pdo, "select $number from evicted a, evicted b limit 1")], range(1, 200));
    holds($plans() < 70);
    $pdo->commit();
    same([[200], $db->pick(1, 3)], [$db->column('select count(*) from evicted'), $plans()]);

    $hits = fn () => $pdo->getPool()->metrics()['statementCache']['hits'];
    $start = $hits();
    array_map(fn ($number) => scalar($pdo, "select $number"), [1, 2, 3, 1, 4, 1, 2]);
    same(2, $hits() - $start, 'the least recently used goes');
});
Database::each('pgsql', function (Database $db) {
    $pdo = $db->pooled(1, cache: 3);
    $disable = constant(PHP_VERSION_ID >= 80400 ? 'Pdo\Pgsql::ATTR_DISABLE_PREPARES' : 'PDO::PGSQL_ATTR_DISABLE_PREPARES');
    foreach ([[PDO::ATTR_CURSOR => PDO::CURSOR_SCROLL], [PDO::ATTR_EMULATE_PREPARES => true], [$disable => true]] as $options) {
        holds($pdo->prepare('select 1', $options)->execute());
    }
    same(['hits' => 0, 'misses' => 0, 'evictions' => 0], $pdo->getPool()->metrics()['statementCache']);
});
echo "ok\n";
?>
--EXPECT--
ok
