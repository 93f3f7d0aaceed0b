--TEST--
A driver whose structs disagree with its client library is refused
--FILE--
<?php

use function Async\await;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

// Each of these is loaded in front of the client library, and never gives the same answer twice.
$lies = [
    ['pgsql', 'pdo_pgsql_db_handle.server', 'char *PQparameterStatus(void) { static char text[] = "0"; text[0]++; return text; }'],
    ['sqlite', 'pdo_sqlite_db_handle.db', 'long sqlite3_last_insert_rowid(void) { static long id; return ++id; }'],
    ['sqlite', 'pdo_sqlite_stmt.stmt', 'long sqlite3_db_handle(void) { static long address; return ++address; }'],
];
foreach ($lies as [$driver, $field, $code]) {
    $command = phpCommand(<<<PHP
        \$db = Database::named('$driver');
        \$ask = fn (PDO \$pdo) => scalar(\$pdo, 'select 1');
        foreach ([fn () => \$ask(\$db->pooled()), fn () => \$db->pool()->with(\$ask), fn () => await(spawn(\$ask, \$db->plain()))] as \$use) {
            throws(PDOException::class, \$use, 'refuses the driver $driver, because $field does not agree');
        }
        putenv('LD_PRELOAD');
        echo 'refused';
        PHP);
    same([0, 'refused'], run([...preloading($code), ...$command]));
}
echo "ok\n";
?>
--EXPECT--
ok
