--TEST--
A client whose layout differs is refused while tasks run
--EXTENSIONS--
pgsql
--FILE--
<?php

require __DIR__ . '/../support/init.php';

// The library gives the extension and async_pool different answers, as a wrong mirror of the link would.
$preloading = preloading('int PQbackendPID(void *connection) { static int count; return --count; }');
same([0, '1'], run([...$preloading, ...phpCommand(<<<'PHP'
    $db = Database::named('pgsql');
    $link = pg_connect(strtr(substr($db->dsn, 6), ';', ' ') . " user=$db->user password=$db->password");
    throws(Error::class, spawn(pg_query(...), $link, 'select 1')->await(...), 'layout of this build of pgsql');
    echo pg_fetch_result(pg_query($link, 'select 1'), 0, 0);
    PHP)]));
echo "ok\n";
?>
--EXPECT--
ok
