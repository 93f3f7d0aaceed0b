--TEST--
Safety pgsql a name that is remembered needs neither the turn nor the connection
--EXTENSIONS--
pgsql
--FILE--
<?php

use function Async\delay;
use function Async\spawn;
use function Async\suspend;
use function Async\timeout;

require __DIR__ . '/../support/init.php';

$db = Database::named('pgsql');
$dsn = strtr(substr($db->dsn, 6), ';', ' ') . " user=$db->user password=$db->password";
$link = pg_connect($dsn);
$result = pg_query($link, 'select relname, 1 from pg_class limit 1');
$names = fn () => [pg_field_type($result, 0), pg_field_table($result, 0), pg_field_table($result, 1)];
same(['name', 'pg_class', false], $names());
$holder = spawn(fn () => [pg_query($link, 'begin'), delay(100)]);
suspend();
same(['name', 'pg_class', false], timeout(slack(2), $names));
$holder->cancel();
throws(Async\CancelledException::class, $holder->await(...));
pg_close($link);
same(['name', 'pg_class', false], $names());
echo "ok\n";
?>
--EXPECT--
ok
