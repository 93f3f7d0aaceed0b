--TEST--
The savepoints of siblings do not undo each other's writes
--FILE--
<?php

use function Async\{spawn, suspend};

require __DIR__ . '/sessions.inc';

Database::all(fn (Database $db) => onEachPdo($db, function (PDO $pdo) use ($db) {
    $db->table('kin_saved');
    $pdo->beginTransaction();
    $siblings = spawn(concurrently(...), 9, function (int $number) use ($pdo) {
        $write = fn () => [add($pdo, 'kin_saved', $number), suspend(), inTask(add(...), $pdo, 'kin_saved', 10 + $number), suspend()];
        if ($number % 3 === 0) {
            return $write();
        }
        $pdo->exec('savepoint same_name');
        suspend();
        $write();
        $number % 3 === 1 && $pdo->exec('rollback to savepoint same_name');
        suspend();
        $pdo->exec('release savepoint same_name');
    });
    foreach ([20, 21, 22] as $value) {
        [suspend(), add($pdo, 'kin_saved', $value)];
    }
    $siblings->await();

    // A savepoint of the parent does cover the children that it spawns afterwards.
    $pdo->exec('savepoint same_name');
    concurrently(2, fn () => add($pdo, 'kin_saved', 30));
    $pdo->exec('rollback to savepoint same_name');

    // A child that ends without releasing its savepoint holds nobody up.
    inTask(fn () => [$pdo->exec('savepoint left_open'), add($pdo, 'kin_saved', 40)]);
    inTask(add(...), $pdo, 'kin_saved', 41);
    $pdo->commit();
    same([0, 2, 3, 5, 6, 8, 10, 12, 13, 15, 16, 18, 20, 21, 22, 40, 41], valuesIn($db->admin(), 'kin_saved'));
}));
echo "ok\n";
?>
--EXPECT--
ok
