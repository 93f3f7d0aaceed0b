--TEST--
Children and their children are inside the transaction of their parent
--FILE--
<?php

use function Async\mapConcurrent;

require __DIR__ . '/sessions.inc';

Database::all(fn (Database $db) => onEachPdo($db, function (PDO $pdo) use ($db) {
    $ways = [
        [$pdo->beginTransaction(...), $pdo->rollBack(...), []],
        [$pdo->beginTransaction(...), $pdo->commit(...), range(1, 7)],
        [fn () => $pdo->exec('begin'), fn () => $pdo->exec('rollback'), []],
        [fn () => $pdo->exec('begin'), fn () => $pdo->exec('commit'), range(1, 7)],
    ];
    $db->table('kin_lines');
    foreach ($ways as [$begin, $end, $kept]) {
        $db->admin()->exec('delete from kin_lines');
        $earlier = heldBack($pdo->inTransaction(...));
        $begin();
        // The parent has sent no statement in it yet.
        holds(inTask(fn () => [add($pdo, 'kin_lines', 1), $pdo->inTransaction()][1]));
        mapConcurrent([2, 4, 6], fn (int $value) => [add($pdo, 'kin_lines', $value), inTask(add(...), $pdo, 'kin_lines', $value + 1)], 3);
        same([range(1, 7), range(1, 7)], [valuesIn($pdo, 'kin_lines'), inTask(valuesIn(...), $pdo, 'kin_lines')]);
        same([[], false], [valuesIn($db->admin(), 'kin_lines'), $earlier()], 'outside');
        $end();
        same([$kept, false], [valuesIn($db->admin(), 'kin_lines'), inTask($pdo->inTransaction(...))]);
    }
}));
echo "ok\n";
?>
--EXPECT--
ok
