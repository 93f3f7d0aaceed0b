--TEST--
An unpinned connection passes on
--FILE--
<?php

use function Async\await;
use function Async\await_all;
use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

Database::all(function (Database $db) {
    $pdo = $db->pooled(1);
    $sleeper = spawn(fn () => [$pdo->query('select 1')->fetchAll(), delay(20)]);
    same(2, within(1, spawn(fn () => scalar($pdo, 'select 2'))->await(...)));
    same('1 0 0 1 0', stats($pdo->getPool()));
    $sleeper->cancel();

    $pdo = $db->pooled(10);
    same(array_fill(0, 10, [[[1]], 2]), concurrently(10, function () use ($pdo) {
        $kept = $pdo->query('select 1');
        $rows = $kept->fetchAll(PDO::FETCH_NUM);
        delay(0.01);
        return [$rows, await(spawn(fn () => scalar($pdo, 'select 2')))];
    }));
});
Database::servers(function (Database $db) {
    $pdo = $db->pooled(1);
    $greedy = spawn(function () use ($pdo) {
        while (true) {
            $pdo->query('select 1');
        }
    });
    delay(0.05);
    $start = microtime(true);
    same(2, within(0.6, fn () => scalar($pdo, 'select 2')));
    holds(microtime(true) - $start >= 0.099, 'calls in a row keep their connection');
    $greedy->cancel();
    await_all([$greedy]);
});
echo "ok\n";
?>
--EXPECT--
ok
