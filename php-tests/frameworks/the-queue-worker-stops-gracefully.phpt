--TEST--
queue:concurrent finishes its running jobs when it is told to stop
--FILE--
<?php

use function Async\spawn;

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/laravel-jobs.php';

$app = pooledApplication($db = Database::named('pgsql'));
$app['queue']->bulk(array_map(fn ($number) => new StoreNumber($number, slack(0.3)), range(1, 12)));
spawn(function () {
    eventually(fn () => StoreNumber::$running === 3);
    posix_kill(getmypid(), 15);
});
same(0, laravelWorker($app, 3, ['--stop-when-empty' => false, '--timeout' => 0]));
same([[1, 2, 3], 9], [numbers($db), $app['queue']->size()]);
same(0, laravelWorker($app, 3, ['--stop-when-empty' => false, '--timeout' => 0, '--max-jobs' => 4]));
same([range(1, 7), 5], [numbers($db), $app['queue']->size()]);
echo "ok\n";
?>
--EXPECT--
ok
