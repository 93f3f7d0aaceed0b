--TEST--
Safety pgsql results and large objects never follow a closed connection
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
$result = pg_query($link, 'begin; select relname from pg_class limit 1');
[$object, $socket] = [pg_lo_open($link, pg_lo_create($link), 'w'), pg_socket($link)];
$waiter = spawn(throws(...), Error::class, fn () => pg_lo_write($object, 'text'), 'closed');
suspend();
pg_close($link);
// It probably gets the address of the closed one.
$next = pg_connect($dsn, PGSQL_CONNECT_FORCE_NEW);
await($waiter);
throws(Error::class, fn () => pg_lo_read($object), 'closed');
throws(Error::class, fn () => pg_field_type($result, 0), 'closed');
throws(Error::class, fn () => pg_field_table($result, 0), 'closed');
[$read, $none] = [[$socket], null];
throws(ValueError::class, fn () => @stream_select($read, $none, $none, 0));
echo "ok\n";
?>
--EXPECT--
ok
