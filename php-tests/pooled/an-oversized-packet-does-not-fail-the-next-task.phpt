--TEST--
An oversized packet does not fail the next task
--FILE--
<?php

use function Async\awaitAll;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

Database::each('mysql', function (Database $db) {
    $large = str_repeat('x', 40000);
    $calls = [
        fn (PDO $pdo) => $pdo->exec("do '$large'"),
        fn (PDO $pdo) => $pdo->query("select '$large'"),
        fn (PDO $pdo) => $pdo->prepare('select ?')->execute([$large]),
    ];
    [$limit] = $db->column('select @@global.max_allowed_packet');
    atEnd(fn () => $db->admin()->exec("set global max_allowed_packet = $limit"));
    $db->admin()->exec('set global max_allowed_packet = 16384');
    foreach ($calls as $index => $call) {
        $fail = fn (PDO $pdo) => throws(PDOException::class, fn () => $call($pdo))->errorInfo[1];
        $next = fn (PDO $pdo) => outcome($pdo, "select 'fine'");
        same(1153, $fail($db->plain()), 'stock');
        foreach ([0, 8] as $cache) {
            $pdo = $db->pooled(1, cache: $cache);
            same([1153, [['fine']]], awaitAll(spawn($fail, $pdo), spawn($next, $pdo)), "call $index with a cache of $cache");
        }
        $pool = $db->pool(1);
        same([1153, [['fine']]], awaitAll(spawn($pool->with(...), $fail), spawn($pool->with(...), $next)), "call $index in a pool");
    }
});
echo "ok\n";
?>
--EXPECT--
ok
