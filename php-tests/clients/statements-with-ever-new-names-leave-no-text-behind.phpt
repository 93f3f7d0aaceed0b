--TEST--
Statements with ever new names leave no text behind
--EXTENSIONS--
pgsql
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$db = Database::named('pgsql');
$link = pg_connect(strtr(substr($db->dsn, strlen('pgsql:')), ';', ' ') . " user=$db->user password=$db->password");
$before = memory_get_usage();
for ($number = 0; $number < 100; $number++) {
    pg_prepare($link, "once$number", "select $number -- " . str_repeat('x', 50_000));
    same("$number", pg_fetch_result(pg_execute($link, "once$number", []), 0, 0));
    pg_query($link, "deallocate once$number");
}
holds(memory_get_usage() - $before < 500_000, 'the texts are freed');
echo "ok\n";
?>
--EXPECT--
ok
