--TEST--
A child's own transaction that waits for a lock of a waiting ancestor is a deadlock
--FILE--
<?php

use function Async\{spawn, timeout};

require __DIR__ . '/sessions.inc';

Database::each('pgsql', function (Database $db) {
    $db->table('kin_locked');
    $db->admin()->exec('insert into kin_locked (v) values (0), (0), (0)');
    $pdo = $db->pooled(6);
    // The cases run side by side, because each takes the time that detection needs.
    concurrently(3, function (int $case) use ($db, $pdo) {
        $raise = fn () => $pdo->exec('update kin_locked set v = v + 1 where id = ' . ($case + 1));
        $own = fn () => [$pdo->beginTransaction(), $raise(), $pdo->commit()];
        $pdo->beginTransaction();
        $raise();
        if ($case < 2) {
            throws(Async\DeadlockException::class, fn () => timeout(slack(10), fn () => $case === 0 ? inTask($own) : inTask(inTask(...), $own)));
            return $pdo->commit();
        }
        // This parent does not wait for its child, and outlasts the detection of the others.
        $child = spawn($own);
        eventually(fn () => $db->column('select sum(v) from kin_locked') === [2], 10);
        $pdo->commit();
        $child->await();
    });
    same([1, 1, 2], $db->column('select v from kin_locked order by id'));
});
echo "ok\n";
?>
--EXPECT--
ok
