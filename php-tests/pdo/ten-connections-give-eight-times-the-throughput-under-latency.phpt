--TEST--
Ten connections give eight times the throughput under latency
--FILE--
<?php

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    // Long enough for the network to be the limit on a busy machine too. make bench measures 2 ms.
    [, $slow] = $db->proxied(0.03);
    $time = function (int $connections) use ($slow) {
        $pool = $slow->pool($connections);
        $work = fn ($queries) => concurrently($connections, fn () => $pool->with(fn (PDO $pdo) => array_map(fn () => $pdo->exec('commit'), range(1, $queries))));
        $work(1);
        $start = hrtime(true);
        $work(15);
        return hrtime(true) - $start;
    };
    holds(10 * $time(1) / $time(10) >= 8);
});
echo "ok\n";
?>
--EXPECT--
ok
