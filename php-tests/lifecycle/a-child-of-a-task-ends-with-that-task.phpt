--TEST--
A child of a task ends with that task
--DESCRIPTION--
The child must not destroy what it inherits, and leaves it to PHP's heap. So valgrind checks accesses here, but not leaks.
--ENV--
VALGRIND_OPTS=--trace-children-skip=* --leak-check=no
--EXTENSIONS--
pcntl
--FILE--
<?php

use function Async\await;
use function Async\delay;
use function Async\spawn;
use function Async\timeout;

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $database) {
    (clone $database)->table('fork_task');
    [$db, $pool, $parent] = [$database->pooled(3), $database->pool(1), getmypid()];
    $sleeper = spawn(fn () => [delay(0.2), getmypid() === $parent || print("ran in the child\n")]);
    await(spawn(fn () => timeout(slack(10), fn () => $pool->with(function (PDO $leased) use ($database, $db, $pool) {
        foreach ([$db, $leased] as $each) {
            $each->beginTransaction();
            $each->exec('insert into fork_task (v) values (1)');
        }
        $session = $database->sessionOf($db);
        if (pcntl_fork() === 0) {
            same(0, count($pool));
            throws(PDOException::class, fn () => $db->commit(), 'rollBack()');
            $db->rollBack();
            holds($database->sessionOf($db) !== $session);
            return delay(0.3);
        }
        pcntl_wait($status);
        same(0, $status);
        holds($db->commit() && $leased->commit());
    }))));
    same($parent, getmypid());
    await($sleeper);
    same([1, 1], $database->column('select v from fork_task'));
});
echo "ok\n";
?>
--EXPECT--
ok
