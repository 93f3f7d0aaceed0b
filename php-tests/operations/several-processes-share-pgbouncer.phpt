--TEST--
Several processes share pgbouncer
--FILE--
<?php

require __DIR__ . '/../support/init.php';

[$folder, $settings] = privateServer('pgsql');
$direct = Database::named('pgsql', $settings);
$port = privateServer('pgbouncer', $folder)[1]['TEST_PGBOUNCER_PORT'];
$worker = <<<'PHP'
    [, $dsn, $kind, $process, $settings] = $argv;
    [$options, $cache] = json_decode($settings, true);
    $db = new Database('pgsql', $dsn, 'app', 'secret');
    $source = $kind === 'pool' ? $db->pool(3, $options) : $db->pooled(3, $options, $cache);
    $use = $kind === 'pool' ? $source->with(...) : fn ($body) => $body($source);
    concurrently(6, function (int $task) use ($use, $process) {
        for ($round = 0; $round < 10; $round++) {
            $mark = $process * 1000 + $task * 10 + $round;
            await(spawn($use, function (PDO $pdo) use ($mark, $round) {
                $echo = $pdo->prepare('select ?::int');
                $echo->execute([$mark]);
                same($mark, $echo->fetchColumn());
                delay(0.001);
                $echo->execute([-$mark]);
                same(-$mark, $echo->fetchColumn());
                $pdo->beginTransaction();
                $pdo->prepare('insert into marks (v) values (?)')->execute([$mark]);
                same($mark, scalar($pdo, 'select v from marks where id = ' . $pdo->lastInsertId()));
                $round % 2 === 0 && $pdo->commit();
            }));
        }
    });
    same(0, ($kind === 'pool' ? $source : $source->getPool())->stats()['discarded']);
    echo 'done';
    PHP;

// In transaction mode a named statement would stay behind on a server connection that goes to someone else.
$unnamed = constant(class_exists('Pdo\Pgsql') ? 'Pdo\Pgsql::ATTR_DISABLE_PREPARES' : 'PDO::PGSQL_ATTR_DISABLE_PREPARES');
foreach ([['session', [], 0], ['session', [], 8], ['transaction', [$unnamed => true], 8], ['transaction', [PDO::ATTR_EMULATE_PREPARES => true], 0]] as [$mode, $options, $cache]) {
    $direct->table('marks');
    $outputs = [];
    foreach (['pool', 'pooled', 'pool', 'pooled'] as $process => $kind) {
        $arguments = ["pgsql:host=127.0.0.1;port=$port;dbname=$mode;sslmode=disable", $kind, (string) $process, json_encode([$options, $cache])];
        $outputs[] = background([...phpCommand($worker), ...$arguments]);
    }
    same(array_fill(0, 4, 'done'), array_map(fn ($started) => stream_get_contents($started[2]), $outputs), "$mode mode");
    same([[120, 120, 0]], $direct->admin()->query('select count(*), count(distinct v), max(v % 2) from marks')->fetchAll(PDO::FETCH_NUM));
}
echo "ok\n";
?>
--EXPECT--
ok
