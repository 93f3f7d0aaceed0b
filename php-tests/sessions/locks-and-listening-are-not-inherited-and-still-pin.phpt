--TEST--
Locks and listening are not inherited, and still pin
--FILE--
<?php

require __DIR__ . '/sessions.inc';

Database::servers(function (Database $db) {
    $pdo = $db->pooled(2);
    $lock = fn () => (bool) row($pdo, $db->pick('select pg_try_advisory_lock(7340)', "select get_lock('not inherited', 0)"))[0];
    inTask(function () use ($db, $pdo, $lock) {
        setMark($pdo, 7);
        holds($lock());
        $session = $db->sessionOf($pdo);
        same([7, false], inTask(fn () => [markOf($pdo), $lock()]));
        same([$session, 7], [$db->sessionOf($pdo), markOf($pdo)]);
    });
    eventually(fn () => inTask($lock));
});
Database::each('pgsql', function (Database $db) {
    $pdo = $db->pooled(2);
    $channels = fn () => row($pdo, 'select count(*) from pg_listening_channels()')[0];
    inTask(function () use ($pdo, $channels) {
        $pdo->exec('listen not_inherited');
        setMark($pdo, 7);
        same([[7, 0], 1], [inTask(fn () => [markOf($pdo), $channels()]), $channels()]);
    });
    same([0, 0], concurrently(2, $channels));
});
echo "ok\n";
?>
--EXPECT--
ok
