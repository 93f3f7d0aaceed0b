--TEST--
A job whose time runs out as it is deleted does not run again
--FILE--
<?php

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/laravel-jobs.php';

final class FinishLate implements Illuminate\Contracts\Queue\ShouldQueue
{
    public function handle()
    {
        Number::create(['v' => 1]);
        $left = Async\Context::remaining();
        Async\shield(fn () => Async\delay($left + 0.05));
    }
}

Database::servers(function (Database $db) {
    $app = pooledApplication($db);
    $app['queue']->push(new FinishLate());
    same(0, laravelWorker($app, 2, ['--tries' => 2, '--timeout' => (int) ceil(slack(0.3))]));
    same([[1], 0], [numbers($db), $app['queue']->size()]);
});
echo "ok\n";
?>
--EXPECT--
ok
