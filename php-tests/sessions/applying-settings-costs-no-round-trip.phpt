--TEST--
Applying settings costs no round trip
--FILE--
<?php

require __DIR__ . '/sessions.inc';

Database::servers(function (Database $db) {
    schema($db, 'trips_north');
    $db->table($table = 'trips_north.marks');
    [$proxy, $proxied] = $db->proxied();
    foreach ([0, 8] as $cache) {
        $tripsOf = function (bool $hasSettings) use ($db, $proxy, $proxied, $cache, $table) {
            $pdo = $proxied->pooled(1, $db->pick([], [PDO::ATTR_EMULATE_PREPARES => $cache === 0]), $cache);
            return byTurns(2, function (int $family, Closure $pass) use ($db, $proxy, $pdo, $hasSettings, $table) {
                if ($hasSettings) {
                    markOf($pdo);
                    holds($proxy->tripsOf(fn () => setMark($pdo, 1 + $family)) <= 2, 'a SET and its reading back');
                    $family === 1 && array_map($pdo->exec(...), $db->pick(['set search_path = trips_north', "set time zone 'Asia/Tokyo'"], ['set div_precision_increment = 7', "set time_zone = '+09:00'"]));
                }
                $works = [
                    'read' => fn () => same($hasSettings ? 1 + $family : 0, markOf($pdo)),
                    'write' => fn () => add($pdo, $table, 1),
                    'transaction' => fn () => [$pdo->beginTransaction(), add($pdo, $table, 1), $pdo->commit()],
                ];
                foreach ($works as $name => $work) {
                    // The last round counts. By then the connection is warm, and the other family has just used it.
                    for ($round = 0; $round < 3; $round++) {
                        $pass();
                        $trips[$name] = $proxy->tripsOf(fn () => inTask($work));
                    }
                }
                return $trips;
            });
        };
        [$without, $with] = [$tripsOf(false), $tripsOf(true)];
        same([1, 1], array_column($with, 'read'), "reads with a cache of $cache");
        same($without, $with, "with a cache of $cache");
    }
});
echo "ok\n";
?>
--EXPECT--
ok
