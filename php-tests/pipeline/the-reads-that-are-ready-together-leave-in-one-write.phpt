--TEST--
The reads that are ready together leave in one write
--FILE--
<?php

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    // With no latency, the server would answer a first write before the last task had made its own.
    [$proxy, $proxied] = $db->proxied();
    $pdo = $proxied->pipelined(1, 20);
    $read = function (int $task) use ($pdo) {
        for ($end = hrtime(true) + 2_000_000; hrtime(true) < $end;) {
        }
        same([[(int) ($task === 7)]], outcome($pdo, "select count(*) from (select 'task 7' as name) t where name = ?", "task $task"));
    };
    same(1, min(array_map(fn () => $proxy->tripsOf(fn () => concurrently(20, $read)), range(1, 5))));
});
echo "ok\n";
?>
--EXPECT--
ok
