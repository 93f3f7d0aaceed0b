--TEST--
A setting whose name is bound is inherited
--FILE--
<?php

require __DIR__ . '/sessions.inc';

Database::each('pgsql', fn (Database $db) => onEachPool($db, function (PDO $pdo) {
    inTask(function () use ($pdo) {
        outcome($pdo, 'select set_config(?, ?, false)', 'app.mark', '3');
        same([[3, 3], 3], [concurrently(2, fn () => markOf($pdo)), markOf($pdo)]);
    });
    same([0, 0], concurrently(2, fn () => markOf($pdo)));
}));
echo "ok\n";
?>
--EXPECT--
ok
