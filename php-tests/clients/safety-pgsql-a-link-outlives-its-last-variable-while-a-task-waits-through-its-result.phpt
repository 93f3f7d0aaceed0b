--TEST--
Safety pgsql a link outlives its last variable while a task waits through its result
--EXTENSIONS--
pgsql
--FILE--
<?php

use function Async\await;
use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

$db = Database::named('pgsql');
$dsn = strtr(substr($db->dsn, 6), ';', ' ') . " user=$db->user password=$db->password";
$link = pg_connect($dsn, PGSQL_CONNECT_FORCE_NEW);
$result = pg_query($link, 'select relname from pg_class limit 1');
$default = pg_connect($dsn, PGSQL_CONNECT_FORCE_NEW);
pg_query($default, 'begin; lock table pg_class');
$asker = spawn(pg_field_table(...), $result, 0);
suspend();
unset($link);
pg_query($default, 'rollback');
same('pg_class', await($asker));
echo "ok\n";
?>
--EXPECT--
ok
