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
    $plans = fn () => (int) scalar($pdo, $db->pick('select count(*) from pg_prepared_statements', $global)) - $before;
    $kept = array_map(fn ($number) => $pdo->query("select $number"), range(1, 10));
    same(3, $plans());
    same([true, 1], [$kept[0]->execute(), $kept[0]->fetchColumn()]);

    $pdo->beginTransaction();
    array_map(fn ($number) => $pdo->prepare("insert into evicted (v) values ($number)")->execute(), range(1, 200));
    holds($plans() < 70);
    $pdo->commit();
    same([[200], 3], [$db->column('select count(*) from evicted'), $plans()]);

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
Database::each('mysql', function (Database $db) {
    $emulates = fn (PDO $pdo) => (bool) $pdo->getAttribute(PDO::ATTR_EMULATE_PREPARES);
    same([true, false, true], [$emulates($db->pooled()), $emulates($db->pooled(cache: 1)), $emulates($db->pooled(1, [PDO::ATTR_EMULATE_PREPARES => true], 1))]);
});
echo "ok\n";
?>
--EXPECT--
ok
