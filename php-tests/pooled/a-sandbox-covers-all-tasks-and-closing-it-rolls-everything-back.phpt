--TEST--
A sandbox covers all tasks, and closing it rolls everything back
--FILE--
<?php

use function Async\{awaitAll, delay, spawn};

require __DIR__ . '/../support/init.php';

Database::all(function (Database $db) {
    $db->table('sandboxed', 'v int unique');
    $pdo = $db->pooled(4, cache: 8);
    $insert = fn (int $number) => $pdo->prepare('insert into sandboxed (v) values (?)')->execute([$number]);
    $seen = fn () => $pdo->query('select v from sandboxed order by v')->fetchAll(PDO::FETCH_COLUMN);
    $insert(100);
    foreach ([1, 2] as $round) {
        same([false, true, true], [$pdo->getAttribute(PDO::ATTR_POOL_SANDBOX), $pdo->setAttribute(PDO::ATTR_POOL_SANDBOX, true), $pdo->getAttribute(PDO::ATTR_POOL_SANDBOX)]);
        $work = function (int $number) use ($pdo, $insert) {
            same(false, $pdo->inTransaction());
            $number > 2 ? $pdo->beginTransaction() : $pdo->exec(' /* by hand */ begin');
            $insert($number);
            $id = $pdo->lastInsertId();
            delay(0.005);
            same([true, $number], [$pdo->inTransaction(), scalar($pdo, "select v from sandboxed where id = $id")]);
            match ($number) {
                1 => $pdo->exec('ROLLBACK;'),
                2 => $pdo->exec('Commit'),
                3 => $pdo->rollBack(),
                4 => $pdo->commit(),
                5 => null,
            };
        };
        awaitAll(...array_map(fn ($number) => spawn($work, $number), range(1, 5)));
        throws(PDOException::class, fn () => $insert(2));
        throws(PDOException::class, fn () => $pdo->query('select nonsense from'));
        throws(PDOException::class, $pdo->commit(...), 'no active transaction');
        throws(PDOException::class, fn () => $pdo->exec('delete from sandboxed; commit'), 'would end the transaction');
        concurrently(3, fn ($index) => $insert(10 + $index));
        same([6, [2, 4], [100]], [count(inTask($seen)), array_slice($seen(), 0, 2), $db->column('select v from sandboxed')]);
        $pdo->setAttribute(PDO::ATTR_POOL_SANDBOX, false);
        same([[100], 0], [$seen(), $pdo->getPool()->activeCount()]);
    }
    $insert(101);
    $pdo->setAttribute(PDO::ATTR_POOL_SANDBOX, true);
    $insert(102);
    unset($pdo, $insert, $seen, $work);
    $db->admin()->exec('insert into sandboxed (v) values (102)');
    same([100, 101, 102], $db->column('select v from sandboxed order by v'));
});
echo "ok\n";
?>
--EXPECT--
ok
