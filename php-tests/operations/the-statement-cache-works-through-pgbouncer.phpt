--TEST--
The statement cache works through PgBouncer, from 1.21 on in transaction mode too
--FILE--
<?php

require __DIR__ . '/../support/init.php';

[$folder, $settings] = privateServer('pgsql');
$direct = Database::named('pgsql', $settings);
[$bouncer, ['TEST_PGBOUNCER_PORT' => $port]] = privateServer('pgbouncer', $folder);
$carriesStatements = str_contains(file_get_contents("$bouncer/pgbouncer.ini"), 'max_prepared_statements');

// Eight connections share three of the server's, and the smaller cache evicts all the time.
foreach ($carriesStatements ? ['session', 'transaction'] : ['session'] as $mode) {
    foreach ([[16, 0], [2, 0], [16, 4], [2, 4]] as [$cache, $depth]) {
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
}
echo "ok\n";
?>
--EXPECT--
ok
