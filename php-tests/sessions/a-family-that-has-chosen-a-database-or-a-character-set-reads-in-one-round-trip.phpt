--TEST--
A family that has chosen a database or a character set reads in one round trip
--FILE--
<?php

require __DIR__ . '/sessions.inc';

Database::each('mysql', function (Database $db) {
    schema($db, 'trips_chosen');
    [$proxy, $proxied] = $db->proxied();
    foreach ([['use trips_chosen', 0], ['set names utf8mb4', 0], ['use trips_chosen', 8], ['set names utf8mb4', 8]] as [$change, $cache]) {
        $pdo = $proxied->pooled(1, [PDO::ATTR_EMULATE_PREPARES => $cache === 0], $cache);
        same([1, 1], byTurns(2, function (int $family, Closure $pass) use ($pdo, $proxy, $change) {
            $family === 1 && $pdo->exec($change);
            for ($round = 0; $round < 3; $round++) {
                $pass();
                $trips = $proxy->tripsOf(fn () => inTask(row(...), $pdo, 'select 1'));
            }
            return $trips;
        }), "$change with a cache of $cache");
    }
});
echo "ok\n";
?>
--EXPECT--
ok
