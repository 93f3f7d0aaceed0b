--TEST--
Switching autocommit harms no other task
--FILE--
<?php

use function Async\await;
use function Async\awaitAll;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

Database::each('mysql', function (Database $db) {
    $db->table('switched');
    $pdo = $db->plain();
    $insert = fn (int $value) => $pdo->exec("insert into switched (v) values ($value)");
    $switch = fn (bool $on) => $pdo->setAttribute(PDO::ATTR_AUTOCOMMIT, $on);
    awaitAll(spawn(fn () => [$switch(false), $insert(1), $pdo->commit(), $switch(true)]), spawn($insert, 2));
    same([1, 2], $db->column('select v from switched order by v'));

    // The owner of a pooled PDO changes the default during a task's transaction.
    $db->table('switched');
    $pdo = $db->pooled();
    $step = 0;
    $task = spawn(function () use ($pdo, &$step) {
        $pdo->beginTransaction();
        for ($round = 0; $round < 3; $round++) {
            $pdo->exec('insert into switched (v) values (0)');
            $step++;
            eventually(function () use (&$step) {
                return $step % 2 === 0;
            });
        }
        return $pdo->rollBack();
    });
    foreach ([false, true, true] as $on) {
        eventually(function () use (&$step) {
            return $step % 2 === 1;
        });
        $pdo->setAttribute(PDO::ATTR_AUTOCOMMIT, $on);
        $step++;
    }
    holds(await($task));
    same([], $db->column('select v from switched'));
});
echo "ok\n";
?>
--EXPECT--
ok
