--TEST--
Safety pgsql pg_pconnect waits for the transaction of another task
--EXTENSIONS--
pgsql
--FILE--
<?php

use function Async\await;
use function Async\delay;
use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

$db = Database::named('pgsql');
$dsn = strtr(substr($db->dsn, 6), ';', ' ') . " user=$db->user password=$db->password";
$link = pg_pconnect($dsn);
$owner = spawn(function () use ($link) {
    pg_query($link, "begin; set application_name = 'mine'");
    delay(0.05);
    return [pg_fetch_result(pg_query($link, 'show application_name'), 0, 0), pg_query($link, 'commit')][0];
});
suspend();
holds(pg_pconnect($dsn, PGSQL_CONNECT_FORCE_NEW) !== false);
same('mine', await($owner));
echo "ok\n";
?>
--EXPECT--
ok
