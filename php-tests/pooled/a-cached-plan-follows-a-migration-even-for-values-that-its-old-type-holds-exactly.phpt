--TEST--
A cached plan follows a migration even for values that its old type holds exactly
--FILE--
<?php

require __DIR__ . '/../support/init.php';
require __DIR__ . '/migrations.inc';

Database::servers(function (Database $db) {
    followsMigration($db, 'numeric(12, 2)', 'int', '1.50', '1.50', present: '2');
    followsMigration($db, $db->pick('timestamp', 'datetime'), 'date', '2024-05-06 07:08:09', '2024-05-06 07:08:09');
    followsMigration($db, 'text', 'char(8)', 'a', 'a ', present: 'a');
    followsMigration($db, 'boolean', 'text', true, true);
});
Database::each('pgsql', function (Database $db) {
    $db->admin()->exec('create extension if not exists citext');
    followsMigration($db, 'text', 'citext', 'Ann', 'Ann', present: 'ann');
    $db->admin()->exec('drop extension citext cascade');
});
echo "ok\n";
?>
--EXPECT--
ok
