--TEST--
A setting whose name is bound pins nothing
--FILE--
<?php

require __DIR__ . '/sessions.inc';

Database::each('pgsql', function (Database $db) {
    $pdo = $db->pooled(1);
    $stranger = heldBack(fn () => markOf($pdo));
    outcome($pdo, 'select set_config(?, ?, false)', 'app.mark', '3');
    same([0, 3], [$stranger(), markOf($pdo)]);
});
echo "ok\n";
?>
--EXPECT--
ok
