--TEST--
A setting that stored code made before it was known reaches no other task
--FILE--
<?php

require __DIR__ . '/sessions.inc';

Database::servers(function (Database $db) use (&$old) {
    setMark($old[$db->driver] = $db->plain(), 3);
});

Database::servers(function (Database $db) use ($old) {
    $define = fn (string $name) => "create function unforeseen.$name(mark int) returns " . $db->pick(
        "text language sql as $$ select set_config('app.mark', mark::text, false) $$",
        "int no sql begin set @mark = mark, time_zone = '+05:00'; return 1; end"
    );
    $read = fn (PDO $pdo) => [markOf($pdo), ...($db->driver === 'mysql' ? row($pdo, "select @@time_zone = '+05:00'") : [])];
    $onlyTheFirstCalls = fn (PDO $pdo, string $name) => byTurns(2, function (int $number, Closure $pass) use ($pdo, $name, $read) {
        $number === 0 && row($pdo, "select unforeseen.$name(7)");
        $pass();
        return $read($pdo);
    });
    $expected = $db->pick([[7], [0]], [[7, 1], [0, 0]]);
    schema($db, 'unforeseen', $define('early'));
    inTask(fn () => null);

    same($expected, $onlyTheFirstCalls($db->plain(), 'early'), 'the first user of a plain PDO');

    $call = fn (PDO $pdo, int $mark) => row($pdo, "select unforeseen.early($mark)");
    $child = heldBack(fn () => markOf($old[$db->driver]));
    $call($old[$db->driver], 4);
    same([3, 4], [$child(), markOf($old[$db->driver])], 'a PDO from before the first task');

    foreach ([$db->plain(...), fn () => ($GLOBALS['pool'] = $db->pool(1))->acquire()] as $make) {
        foreach ([$call, fn (PDO $pdo, int $mark) => [$pdo->beginTransaction(), setMark($pdo, $mark), $pdo->commit()]] as $set) {
            $set($pdo = $make(), 4);
            $child = heldBack(fn () => inTask(markOf(...), $pdo));
            $call($pdo, 5);
            same([4, 5, 5], [$child(), markOf($pdo), inTask(markOf(...), $pdo)], 'a child has the value of its spawn');
        }

        $stranger = heldBack(function () use (&$pdo) {
            return markOf($pdo);
        });
        $call($pdo = $make(), 4);
        setMark($pdo, 5);
        same([0, 5], [$stranger(), markOf($pdo)], 'a SET comes after the call');

        $stranger = heldBack(function () use (&$pdo) {
            return markOf($pdo);
        });
        $call($pdo = $make(), 4);
        $pdo->beginTransaction();
        same(4, inTask(markOf(...), $pdo));
        $pdo->rollBack();
        same([0, 4], [$stranger(), markOf($pdo)], 'a rollback comes after the call');
    }

    [$proxy, $proxied] = $db->proxied();
    $call($pdo = $proxied->plain([PDO::ATTR_EMULATE_PREPARES => true]), 4);
    same(1, $proxy->tripsOf(fn () => [inTask(fn () => null), row($pdo, 'select 1')]), 'a child that never uses the PDO');

    // The tasks of one transaction have no other connection to turn to.
    $pdo = $db->pooled(2);
    concurrently(2, fn () => $read($pdo));
    elsewhere($db, $define('late'));
    $pdo->beginTransaction();
    same($expected, $onlyTheFirstCalls($pdo, 'late'), 'a new function in a transaction');
    $pdo->commit();

    // The second task must not get the default, because the connection began with another value.
    if ($db->driver === 'mysql') {
        $command = constant(class_exists('Pdo\Mysql') ? 'Pdo\Mysql::ATTR_INIT_COMMAND' : 'PDO::MYSQL_ATTR_INIT_COMMAND');
        throws(PDOException::class, fn () => $onlyTheFirstCalls($db->plain([$command => 'set @mark = 3']), 'early'), 'cannot be undone');
    }
});
echo "ok\n";
?>
--EXPECT--
ok
