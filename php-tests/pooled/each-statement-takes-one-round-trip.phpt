--TEST--
Each statement takes one round trip, also the first of a task and one that no cache has
--FILE--
<?php

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    $db->table('tallied');
    // The latency lets all of a request reach the proxy before its first part is answered.
    [$proxy, $proxied] = $db->proxied(0.002);
    foreach ([[0, true], [0, false], [1, false], [16, false]] as [$cache, $emulates]) {
        $pdo = $proxied->pooled(1, [PDO::ATTR_EMULATE_PREPARES => $emulates], $cache);
        $insert = fn () => same(1, outcome($pdo, 'insert into tallied (v) values (?)', 5));
        $read = fn () => same([[5]], outcome($pdo, 'select v from tallied where id = ?', 1));
        $trips = function (Closure $body) use ($proxy) {
            $costs = array_map(fn () => $proxy->tripsOf(fn () => inTask($body)), range(1, 8));
            // What a pool learns once of a text and of its database may cost a round trip.
            return max(array_slice($costs, 3));
        };
        $case = "cache $cache, " . ($emulates ? 'emulated' : 'native');
        same(1, $trips($insert), "an insert, $case");
        same(2, $trips(fn () => [$read(), $insert()]), "a read and a write, $case");
        same(3, $trips(fn () => [$pdo->beginTransaction(), $read(), $insert(), $pdo->commit()]), "a transaction, $case");
        $number = 0;
        same(1, $trips(function () use ($pdo, &$number) {
            same(++$number, (int) scalar($pdo, "select $number"));
        }), "a new text, $case");
    }
});

// The clearing that rides along hides the last task's ids.
Database::each('pgsql', function (Database $db) {
    $pdo = $db->pooled(1);
    foreach (range(1, 3) as $round) {
        $id = inTask(fn () => [$pdo->exec('insert into tallied (v) values (1)'), $pdo->lastInsertId()][1]);
        same($db->column('select max(id)::text from tallied'), [$id]);
        inTask(function () use ($pdo) {
            $pdo->exec('update tallied set v = 2');
            same('55000', throws(PDOException::class, $pdo->lastInsertId(...))->getCode());
        });
    }
    inTask(fn () => $pdo->exec('insert into tallied (v) values (1)'));
    inTask(fn () => $pdo->exec('create index concurrently on tallied (v)'));
});
echo "ok\n";
?>
--EXPECT--
ok
