--TEST--
A rollback on a silent network ends by dropping the connection
--INI--
async_pool.log_mistakes=0
--FILE--
<?php

use function Async\awaitAll;
use function Async\delay;
use function Async\spawn;
use function Async\timeout;

require __DIR__ . '/../support/init.php';

$stalled = function (Database $db, string $kind, Closure $end) {
    [$proxy, $proxied] = $db->proxied();
    $source = $proxied->$kind();
    $pool = $source instanceof PDO ? $source->getPool() : $source;
    $pool?->configure(checkTimeout: 0.3);
    $work = fn (PDO $pdo) => [$pdo->beginTransaction(), $proxy->stall(), $end($pdo), $pdo->inTransaction()][3];
    // A plain PDO has the default of five seconds.
    same(false, within($pool ? 4 : 12, fn () => $source instanceof PDO ? $work($source) : $pool->with($work)), $kind);
};
$ends = [
    fn (PDO $pdo) => same(true, $pdo->rollBack()),
    function (PDO $pdo) {
        Async\Task::current()->cancel();
        same(true, $pdo->rollBack());
    },
];
$tasks = [];
Database::servers(function (Database $db) use ($stalled, $ends, &$tasks) {
    foreach (['pooled', 'pool', 'plain'] as $kind) {
        array_push($tasks, ...array_map(fn ($end) => spawn($stalled, $db, $kind, $end), $ends));
    }
    foreach ([fn ($body) => throws(Async\TimeoutException::class, fn () => timeout(1, fn () => [$body(), delay(30)])), inTask(...)] as $leave) {
        $tasks[] = spawn(function () use ($db, $leave) {
            [$proxy, $proxied] = $db->proxied();
            $pdo = $proxied->plain();
            within(12, fn () => $leave(fn () => [$pdo->beginTransaction(), $proxy->stall()]));
            same(false, $pdo->ping());
        });
    }
});
awaitAll(...$tasks);
echo "ok\n";
?>
--EXPECT--
ok
