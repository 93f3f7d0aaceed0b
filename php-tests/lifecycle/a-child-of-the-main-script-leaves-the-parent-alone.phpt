--TEST--
A child of the main script leaves the parent alone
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

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $database) {
    (clone $database)->table('fork_main');
    [$db, $pool] = [$database->pooled(3, cache: 4), $database->pool(2)];
    $pooled = $pool->with($database->sessionOf(...));
    $db->beginTransaction();
    $insert = $db->prepare('insert into fork_main (v) values (?)');
    $insert->execute([1]);
    [$session, $parent] = [$database->sessionOf($db), getmypid()];
    $other = spawn(function () use ($db, $database, $parent) {
        $db->beginTransaction();
        $db->exec('insert into fork_main (v) values (2)');
        $db->query($database->sleep(0.3));
        same($parent, getmypid());
        return $db->commit();
    });
    delay(0.1);
    if (pcntl_fork() === 0) {
        holds($other->isDone());
        same([0, 0], [count($pool), count($db->getPool())]);
        throws(PDOException::class, fn () => $db->commit(), 'rollBack()');
        $db->rollBack();
        holds($database->sessionOf($db) !== $session && $pool->with($database->sessionOf(...)) !== $pooled);
        same([0, 1], concurrently(2, fn ($number) => (int) scalar($db, "select $number")));
        exit(5);
    }
    pcntl_wait($status);
    same(5 << 8, $status);
    $insert->execute([3]);
    holds($db->commit() && await($other));
    same($pooled, $pool->with($database->sessionOf(...)));
    same([1, 2, 3], $database->column('select v from fork_main order by v'));
});
echo "ok\n";
?>
--EXPECT--
ok
