--TEST--
The statement cache works through PgBouncer in both modes, raises no error on the server, and follows a migration
--FILE--
<?php

require __DIR__ . '/../support/init.php';

[$folder, $settings] = privateServer('pgsql');
$direct = Database::named('pgsql', $settings);
[$bouncer, ['TEST_PGBOUNCER_PORT' => $port]] = privateServer('pgbouncer', $folder);
$carriesStatements = str_contains(file_get_contents("$bouncer/pgbouncer.ini"), 'max_prepared_statements');

// Eight connections share three of the server's, and the smaller cache evicts all the time.
foreach (['session', 'transaction'] as $mode) {
    foreach ([[16, 0], [2, 0], ...($carriesStatements || $mode === 'session' ? [[16, 4], [2, 4]] : [])] as [$cache, $depth]) {
        $direct->table('marks');
        $db = new Database('pgsql', "pgsql:host=127.0.0.1;port=$port;dbname=$mode;sslmode=disable", 'app', 'secret');
        $pdo = $db->pooled(8, [PDO::ATTR_POOL_PIPELINE => $depth], $cache);
        concurrently(16, function (int $task) use ($pdo) {
            for ($round = 0; $round < 30; $round++) {
                [$mark, $added] = [$task * 100 + $round, $round % 5];
                same([[$mark + $added]], outcome($pdo, "select ?::int + $added", $mark));
                $pdo->beginTransaction();
                same(1, outcome($pdo, 'insert into marks (v) values (?)', $mark));
                same([[$mark]], outcome($pdo, 'select v from marks where id = ?', (int) $pdo->lastInsertId()));
                $pdo->commit();
            }
            $pdo->beginTransaction();
            for ($added = 0; $added < 150; $added++) {
                same([[$task + $added]], outcome($pdo, "select ?::int + $added", $task));
            }
            $pdo->commit();
        });
        same([[480, 480]], outcome($direct->admin(), 'select count(*), count(distinct v) from marks'));
        $metrics = $pdo->getPool()->metrics();
        same(0, $metrics['discarded']);
        holds($cache === 2 || $metrics['statementCache']['hits'] > 1000, "the cache is used in $mode mode");
        $pdo->getPool()->close();
    }

    $direct->table('pages');
    $direct->admin()->exec('insert into pages (v) values (7)');
    $read = function () use ($db) {
        $statement = ($pdo = $db->pooled(1, cache: 8))->prepare($sql = 'select * from pages where id = ?');
        return [warmUp($pdo, $sql, 1), ...array_map(fn () => $statement->execute([1]) ? $statement->fetchAll(PDO::FETCH_NUM) : null, [1, 2])];
    };
    same(array_fill(0, 3, [[1, 7]]), $read());
    $direct->admin()->exec('alter table pages add title text');
    array_map(fn () => same(array_fill(0, 3, [[1, 7, null]]), $read(), $mode), range(1, 5));
}
same([], preg_grep('/ERROR/', file("$folder/data/log")));
echo "ok\n";
?>
--EXPECT--
ok
