--TEST--
What a child sets stays with it and with its own children
--FILE--
<?php

require __DIR__ . '/sessions.inc';

Database::all(fn (Database $db) => onEachPdo($db, function (PDO $pdo) {
    setMark($pdo, 7);
    $family = function (int $number, Closure $pass) use ($pdo) {
        $inherited = markOf($pdo);
        setMark($pdo, 10 + $number);
        $pass();
        inTask(setMark(...), $pdo, 99);
        $pass();
        return [$inherited, markOf($pdo), inTask(markOf(...), $pdo)];
    };
    same([[[7, 10, 10], [7, 11, 11]], 7], [byTurns(2, $family), markOf($pdo)]);

    foreach (['commit', 'rollBack'] as $end) {
        $pdo->beginTransaction();
        same([[[7, 10, 10], [7, 11, 11]], 7], [byTurns(2, $family), markOf($pdo)], 'in a transaction');
        inTask(setMark(...), $pdo, 98);
        $pdo->$end();
        same([7, 7], [markOf($pdo), inTask(markOf(...), $pdo)], "after $end()");
    }
    throws(DomainException::class, fn () => inTask(fn () => [setMark($pdo, 97), throw new DomainException()]));
    same(7, markOf($pdo));
}));
Database::each('pgsql', fn (Database $db) => onEachPdo($db, function (PDO $pdo) {
    setMark($pdo, 7);
    foreach (['reset app.mark', 'set app.mark to default', 'reset all'] as $sql) {
        same([[0, 0], 7], [inTask(fn () => [$pdo->exec($sql), [markOf($pdo), inTask(markOf(...), $pdo)]][1]), markOf($pdo)], $sql);
    }
}));
echo "ok\n";
?>
--EXPECT--
ok
