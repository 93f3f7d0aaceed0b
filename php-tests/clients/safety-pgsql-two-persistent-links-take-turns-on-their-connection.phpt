--TEST--
Safety pgsql two persistent links take turns on their connection
--EXTENSIONS--
pgsql
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$db = Database::named('pgsql');
$dsn = strtr(substr($db->dsn, 6), ';', ' ') . " user=$db->user password=$db->password";
$links = [pg_pconnect($dsn), pg_pconnect($dsn)];
same(['0', '1', '2', '3'], concurrently(4, fn ($number) => pg_fetch_result(pg_query($links[$number % 2], "select $number, pg_sleep(0.005)"), 0, 0)));
echo "ok\n";
?>
--EXPECT--
ok
