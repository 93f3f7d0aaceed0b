--TEST--
A transaction ends between the statements of its children
--FILE--
<?php

use function Async\{awaitAll, spawn};

require __DIR__ . '/sessions.inc';

Database::all(fn (Database $db) => onEachPdo($db, function (PDO $pdo) use ($db) {
    foreach (['rollBack' => [], 'commit' => range(0, 11)] as $end => $kept) {
        $db->table('kin_busy');
        $begun = Async\channel(12);
        $pdo->beginTransaction();
        $children = array_map(fn (int $first) => spawn(function () use ($pdo, $first, $begun) {
            foreach (range($first, $first + 3) as $value) {
                $begun->send(true);
                outcome($pdo, 'insert into kin_busy (v) values (?)', $value);
                Async\suspend();
            }
        }), [0, 4, 8]);
        array_map(fn () => $begun->recv(), range(1, 4));
        $pdo->$end();
        awaitAll(...$children);
        same($kept, valuesIn($db->admin(), 'kin_busy'), $end);
    }
}));
echo "ok\n";
?>
--EXPECT--
ok
