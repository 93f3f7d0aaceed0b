--TEST--
A task has the settings of the moment when it was spawned
--FILE--
<?php

require __DIR__ . '/sessions.inc';

Database::all(fn (Database $db) => onEachPdo($db, function (PDO $pdo) {
    $children = [heldBack(fn () => markOf($pdo))];
    foreach ([1, 2, 3] as $mark) {
        setMark($pdo, $mark);
        $children[] = heldBack(fn () => inTask(markOf(...), $pdo));
    }
    setMark($pdo, 4);
    same([[0, 1, 2, 3], 4], [array_map(fn ($child) => $child(), $children), markOf($pdo)]);

    // The parent has ended before this child first uses the PDO.
    $orphan = inTask(fn () => [setMark($pdo, 5), heldBack(fn () => markOf($pdo))][1]);
    same(5, $orphan());
}));
echo "ok\n";
?>
--EXPECT--
ok
