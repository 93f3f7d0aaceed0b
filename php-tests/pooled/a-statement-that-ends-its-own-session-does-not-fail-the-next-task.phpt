--TEST--
A statement that ends its own session does not fail the next task
--FILE--
<?php

use function Async\awaitAll;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    $endings = $db->pick(
        [['select pg_terminate_backend(pg_backend_pid()), pg_sleep(5)']],
        [['kill connection_id()'], ['commit release'], ['begin', 'rollback release'], ['commit and no chain release'], ['set completion_type = 2', 'commit']]
    );
    foreach ($endings as $statements) {
        $end = fn (PDO $pdo) => array_map(fn ($sql) => outcome($pdo, $sql), $statements);
        $next = fn (PDO $pdo) => outcome($pdo, "select 'fine'");
        $end($stock = $db->plain());
        eventually(fn () => is_string($next($stock)));
        // The server hangs up a moment after its answer, so the next task may or may not find the socket closed.
        for ($round = 0; $round < 5; $round++) {
            $pdo = $db->pooled(1, cache: $round % 2 * 8);
            same([['fine']], awaitAll(spawn($end, $pdo), spawn($next, $pdo))[1], end($statements));
            $pool = $db->pool(1);
            same([['fine']], awaitAll(spawn($pool->with(...), $end), spawn($pool->with(...), $next))[1], end($statements) . ' in a pool');
        }
    }
});
echo "ok\n";
?>
--EXPECT--
ok
