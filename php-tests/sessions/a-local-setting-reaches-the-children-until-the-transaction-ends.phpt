--TEST--
A local setting reaches the children until the transaction ends
--FILE--
<?php

require __DIR__ . '/sessions.inc';

Database::each('pgsql', fn (Database $db) => onEachPdo($db, function (PDO $pdo) {
    $marks = fn () => [inTask(markOf(...), $pdo), markOf($pdo)];
    setMark($pdo, 1);
    foreach (['set local app.mark = %d', "select set_config('app.mark', '%d', true)"] as $sql) {
        $pdo->beginTransaction();
        $pdo->exec(sprintf($sql, 2));
        same([2, 2], $marks(), $sql);
        same([3, 3], inTask(fn () => [$pdo->exec(sprintf($sql, 3)), $marks()][1]), $sql);
        same([2, 2], $marks(), "after a child's $sql");
        inTask(setMark(...), $pdo, 4);
        same([2, 2], $marks(), "after a child's SET");
        $late = heldBack($marks);
        $pdo->commit();
        same([[1, 1], [1, 1]], [$marks(), $late()], "after the commit of $sql");
    }
}));
echo "ok\n";
?>
--EXPECT--
ok
