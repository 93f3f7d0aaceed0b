--TEST--
Requests go on succeeding under three times the load that a pool can take
--FILE--
<?php

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/overload.php';


$check = function (Closure $request, Async\Pool $pool) {
    concurrently(4, $request);
    // The capacity is 40 a second. Without shedding, none succeeds after the first second.
    $successes = offer($request, fn () => 120, 3, 1.0);
    holds(rateOf($successes, 1.5, 3) >= 20, 'the rate is ' . rateOf($successes, 1.5, 3));
    holds($pool->stats()['created'] <= 24, "{$pool->stats()['created']} connections were made");
};
Database::servers(function (Database $db) use ($check) {
    $pdo = $db->pooled(4);
    $check(fn () => $pdo->query($db->sleep(0.1)), $pdo->getPool());
});
$pool = ($db = Database::named('pgsql'))->pool(4);
$check(fn () => $pool->with(fn (PDO $pdo) => $pdo->query($db->sleep(0.1))), $pool);
$client = clickhouse(['pool' => ['max' => 4]]);
$check(fn () => $client->query('select sleep(0.1)')->fetchAll(), $client->getPool());
echo "ok\n";
?>
--EXPECT--
ok
