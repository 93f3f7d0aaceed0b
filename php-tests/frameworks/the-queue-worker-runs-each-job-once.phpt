--TEST--
queue:concurrent runs each job once, with retries, failures and a timeout for each
--FILE--
<?php

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/laravel-jobs.php';

Database::servers(function (Database $db) {
    $app = pooledApplication($db);
    StoreNumber::$peak = 0;
    $app['queue']->bulk([
        ...array_map(fn ($number) => new StoreNumber($number, slack(0.1)), range(1, 20)),
        new StoreNumber(21, failures: 1),
        new StoreNumber(22, failures: 2),
        new StoreNumber(23, 1000, timeout: (int) slack(1)),
    ]);
    $heard = [];
    $app['events']->listen('Illuminate\Queue\Events\*', function (string $event) use (&$heard) {
        $heard[] = class_basename($event);
    });
    same(0, laravelWorker($app, 5, ['--tries' => 2, '--timeout' => 0]));
    same([range(1, 21), 5, 0], [numbers($db), StoreNumber::$peak, $app['queue']->size()]);
    $failures = implode($db->column('select exception from app_failed'));
    same([2, 1, 1], [count($db->column('select id from app_failed')), substr_count($failures, 'attempt 2 of job 22'), substr_count($failures, 'StoreNumber has timed out')]);
    foreach (['JobFailed' => 2, 'JobTimedOut' => 2, 'WorkerStarting' => 1] as $event => $count) {
        same(class_exists("Illuminate\\Queue\\Events\\$event") ? $count : 0, array_count_values($heard)[$event] ?? 0, $event);
    }
    throws(InvalidArgumentException::class, fn () => laravelWorker($app, 0), '--tasks');
});
$app = laravelApplication(['main' => laravelConnection(Database::named('pgsql'))]);
throws(InvalidArgumentException::class, fn () => laravelWorker($app, 2), "Add 'pool' to the database connection [main]");
echo "ok\n";
?>
--EXPECT--
ok
