--TEST--
A read is not held up behind another's wait for a lock
--FILE--
<?php

use function Async\await;
use function Async\awaitAll;
use function Async\spawn;
use function Async\timeout;

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    $db->table('migrating');
    foreach ([[0, false], [16, false], ...$db->pick([], [[0, true]])] as [$cache, $emulates]) {
        foreach ([false, true] as $isCancelled) {
            $pdo = $db->pipelined(2, 10, [PDO::ATTR_EMULATE_PREPARES => $emulates], $cache);
            $free = fn (int $number) => (int) outcome($pdo, 'select cast(? as decimal)', $number)[0][0];
            concurrently(2, fn () => [$free(0), outcome($pdo, 'select count(*) from migrating')]);
            $db->admin()->exec($db->pick('begin; lock migrating', 'lock tables migrating write'));
            $blocked = spawn(outcome(...), $pdo, 'select count(*) from migrating');
            $tasks = array_map(fn (int $number) => spawn($free, $number), range(1, 8));
            $isCancelled && spawn(fn () => [Async\delay(0.05), $blocked->cancel()]);
            same(range(1, 8), timeout(slack(2), fn () => awaitAll(...$tasks)));
            same($isCancelled, $blocked->isDone());
            $db->admin()->exec($db->pick('commit', 'unlock tables'));
            $isCancelled || same([[0]], await($blocked));
            same(range(0, 7), concurrently(8, $free));
        }
    }

    // With no other connection to be had, they keep their places.
    $pdo = $db->pipelined();
    concurrently(3, fn (int $task) => scalar($pdo, $task ? "select $task" : $db->sleep(0.7)));
    same('1 0 0 1 0', stats($pdo->getPool()));
});
echo "ok\n";
?>
--EXPECT--
ok
