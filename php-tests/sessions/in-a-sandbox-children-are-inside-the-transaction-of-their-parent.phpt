--TEST--
In a sandbox children are inside the transaction of their parent
--FILE--
<?php

use function Async\{daemon, request};

require __DIR__ . '/sessions.inc';

Database::all(fn (Database $db) => onEachPool($db, function (PDO $pdo) use ($db) {
    $db->table('kin_sandboxed');
    $write = fn (int $value) => [add($pdo, 'kin_sandboxed', $value), $pdo->inTransaction(), markOf($pdo)];
    setMark($pdo, 7);
    $pdo->setAttribute(PDO::ATTR_POOL_SANDBOX, true);
    same(array_fill(0, 3, [null, false, 7]), [inTask($write, 1), request(fn () => $write(2)), daemon($write, 3)->await()]);

    concurrently(2, function (int $number) use ($pdo, $write) {
        $pdo->beginTransaction();
        same([[null, true, 7], [null, true, 7]], concurrently(2, fn (int $child) => inTask($write, 10 * ($number + 1) + $child)));
        throws(PDOException::class, fn () => inTask($pdo->commit(...)));
        $late = heldBack(fn () => outcome($pdo, 'select 1'));
        $number === 0 ? $pdo->commit() : $pdo->rollBack();
        same($number === 0, $late() === [[1]], 'a child goes on after the commit only');
    });
    same([[1, 2, 3, 10, 11], []], [valuesIn($pdo, 'kin_sandboxed'), valuesIn($db->admin(), 'kin_sandboxed')]);
    $pdo->setAttribute(PDO::ATTR_POOL_SANDBOX, false);
    same([[], 7], [inTask(valuesIn(...), $pdo, 'kin_sandboxed'), markOf($pdo)]);
}));
echo "ok\n";
?>
--EXPECT--
ok
