--TEST--
Reads are pipelined through PgBouncer
--FILE--
<?php

require __DIR__ . '/../support/init.php';

[$folder] = privateServer('pgsql');
$port = privateServer('pgbouncer', $folder)[1]['TEST_PGBOUNCER_PORT'];
$unnamed = constant(class_exists('Pdo\Pgsql') ? 'Pdo\Pgsql::ATTR_DISABLE_PREPARES' : 'PDO::PGSQL_ATTR_DISABLE_PREPARES');
foreach (['session' => [], 'transaction' => [$unnamed => true]] as $mode => $options) {
    $db = new Database('pgsql', "pgsql:host=127.0.0.1;port=$port;dbname=$mode;sslmode=disable", 'app', 'secret');
    $pdo = $db->pipelined(2, options: $options, cache: 2);
    concurrently(20, function (int $task) use ($pdo) {
        for ($round = 0; $round < 20; $round++) {
            $divisor = ($task + $round) % 4;
            same($divisor ? [[intdiv($task, $divisor)]] : 'error 22012', outcome($pdo, "select ?::int / $divisor", $task));
        }
    });
    same('2 0 0 2 0', stats($pdo->getPool()));
    $far = $db->proxied(slack(0.1))[1]->pipelined(options: $options);
    within(0.45, fn () => concurrently(8, fn () => scalar($far, 'select 1')));
}
echo "ok\n";
?>
--EXPECT--
ok
