--TEST--
An interrupted persistent pg link ends cleanly
--EXTENSIONS--
pgsql
--FILE--
<?php

use Async\TimeoutException;

use function Async\suspend;
use function Async\timeout;

require __DIR__ . '/../support/init.php';

$database = Database::named('pgsql');
$link = pg_pconnect(strtr(substr($database->dsn, strlen('pgsql:')), ';', ' ') . " user=$database->user password=$database->password");
throws(TimeoutException::class, fn () => timeout(0.05, fn () => [pg_query($link, $database->sleep(1)), suspend()]));
echo "ok\n";
?>
--EXPECT--
ok
