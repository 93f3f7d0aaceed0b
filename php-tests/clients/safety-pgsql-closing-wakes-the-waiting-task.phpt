--TEST--
Safety pgsql closing wakes the waiting task
--EXTENSIONS--
pgsql
--FILE--
<?php

use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

$db = Database::named('pgsql');
$connect = fn () => pg_connect(strtr(substr($db->dsn, 6), ';', ' ') . " user=$db->user password=$db->password", PGSQL_CONNECT_FORCE_NEW);
foreach ([fn ($close) => $close(), inDestructor(...), withoutSwitching(...)] as $where) {
    $link = $connect();
    $tasks = [spawn(pg_query(...), $link, 'select pg_sleep(2)'), spawn(fn () => @pg_query($link, 'select 1') ?: throw new Error())];
    delay(0.05);
    $where(fn () => pg_close($link));
    within(1.0, fn () => throws(Error::class, $tasks[0]->await(...), 'closed'));
    within(1.0, fn () => throws(Error::class, $tasks[1]->await(...)));
}

$task = spawn(pg_query(...), $connect(), 'select pg_sleep(0.05)');
delay(0.01);
throws(TypeError::class, fn () => pg_close('no link'));
holds($task->await() !== false);
echo "ok\n";
?>
--EXPECT--
ok
