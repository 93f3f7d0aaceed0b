--TEST--
Settings go on top of the set-up of the pool
--FILE--
<?php

require __DIR__ . '/sessions.inc';

Database::all(function (Database $db) {
    $pdo = $db->pooled(1, [PDO::ATTR_POOL_INIT => fn (PDO $connection) => setMark($connection, 7)]);
    same([[7, 7], [8, 8]], byTurns(2, function (int $number, Closure $pass) use ($pdo) {
        $number === 1 && setMark($pdo, 8);
        return [[$pass(), markOf($pdo)][1], [$pass(), inTask(markOf(...), $pdo)][1]];
    }));

    $other = $db->pooled(1);
    setMark($pdo, 9);
    same([9, 0], inTask(fn () => [markOf($pdo), markOf($other)]), 'each PDO has its own');
    same([7, 9], [inTask(fn () => [$pdo->resetSession(), markOf($pdo)][1]), markOf($pdo)], "a child's reset");
    $pdo->resetSession();
    same([7, 7], [inTask(markOf(...), $pdo), markOf($pdo)], 'after a reset');
});
echo "ok\n";
?>
--EXPECT--
ok
