--TEST--
A cached plan follows a migration in a transaction
--FILE--
<?php

require __DIR__ . '/../support/init.php';
require __DIR__ . '/migrations.inc';

Database::servers(function (Database $db) {
    foreach (wideningMigrations($db) as $migration) {
        followsMigration($db, ...$migration, inTransaction: true);
    }
});
echo "ok\n";
?>
--EXPECT--
ok
