--TEST--
All tasks can use one SharedConnection
--FILE--
<?php

use function Async\{awaitAll, delay, spawn};

require __DIR__ . '/../support/init.php';
require __DIR__ . '/doctrine.inc';

Database::all(function (Database $db) {
    $db->table('fw_shared');
    $shared = sharedConnection($db);
    $work = function (int $number) use ($shared) {
        same(0, $shared->getTransactionNestingLevel());
        try {
            $shared->transactional(function () use ($shared, $number) {
                $shared->insert('fw_shared', ['v' => $number]);
                $id = $shared->lastInsertId();
                throws(DomainException::class, fn () => $shared->transactional(fn () => [$shared->insert('fw_shared', ['v' => 0]), delay(0.01), throw new DomainException()]));
                same($number, $shared->fetchOne('select v from fw_shared where id = ?', [$id]));
                $number % 2 === 0 || throw new DomainException();
            });
        } catch (DomainException) {
            $shared->close();
        }
    };
    awaitAll(...array_map(fn ($number) => spawn($work, $number), range(1, 8)));
    inTask(fn () => [$shared->beginTransaction(), $shared->insert('fw_shared', ['v' => 9])]);
    same([[2, 4, 6, 8], 0], [$db->column('select v from fw_shared order by v'), $shared->getTransactionNestingLevel()]);
    same([4, 2], array_map($shared->getNativeConnection()->getAttribute(...), [PDO::ATTR_POOL_MAX, PDO::ATTR_POOL_KEEP]));
});
echo "ok\n";
?>
--EXPECT--
ok
