--TEST--
Setup SQL from the maker of a pooled pdo is logged once another task uses it
--FILE--
<?php

require __DIR__ . '/../support/init.php';
require __DIR__ . '/mistakes.inc';

Database::all(function (Database $db) {
    $sql = var_export($db->pick("set time zone 'UTC'", 'set names utf8mb4', 'pragma foreign_keys = on'), true);
    [$make, $setUp, $use] = ["\$pdo = Database::named('$db->driver')->pooled(3);", "\$pdo->exec($sql);", 'concurrently(3, fn () => scalar($pdo, "select 1"));'];
    reports([2], 'ATTR_POOL_INIT', mistakesOf([$make, $setUp, $use]));
    reports([3], 'ATTR_POOL_INIT', mistakesOf(['inTask(function () {', $make, $setUp, $use, '});']));

    same([], mistakesOf([$make, $setUp, 'scalar($pdo, "select 1"); inTask(fn () => 1);']), 'no other task uses it');
    same([], mistakesOf([$make, "inTask(fn () => \$pdo->exec($sql));", $use]), 'another task sets up its own session');
    same([], mistakesOf(["\$pdo = Database::named('$db->driver')->pooled(3, [PDO::ATTR_POOL_INIT => fn (\$new) => \$new->exec($sql)]);", 'scalar($pdo, "select 1");', $use]), 'the remedy');
});
echo "ok\n";
?>
--EXPECT--
ok
