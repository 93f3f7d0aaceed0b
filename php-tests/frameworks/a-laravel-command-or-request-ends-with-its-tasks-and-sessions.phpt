--TEST--
Artisan waits for a command's tasks, and under Octane a request's transaction and settings end with it
--FILE--
<?php

use Illuminate\Support\Facades\DB;

use function Async\{delay, spawn};

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/laravel-jobs.php';

$db = Database::named('pgsql');
$app = pooledApplication($db);
$zone = fn () => DB::selectOne("select current_setting('timezone') z")->z;
DB::statement("set time zone 'Asia/Tokyo'");
$older = spawn(delay(...), 100);

// Debian has no Octane. Its worker clones the application for each request, and fires these events.
foreach (['RequestTerminated', 'WorkerErrorOccurred', 'nothing', 'RequestTerminated'] as $round => $end) {
    Illuminate\Container\Container::setInstance($sandbox = clone $app);
    $app['events']->dispatch('Laravel\Octane\Events\RequestReceived');
    same([0, 'Asia/Tokyo', [true]], [DB::transactionLevel(), $zone(), $db->column('select pg_try_advisory_xact_lock(5)')]);
    spawn(fn () => [delay(0.02), Number::create(['v' => $round])]);
    DB::statement("set time zone 'Europe/Rome'");
    DB::select('select pg_advisory_lock(5)');
    [DB::beginTransaction(), Number::create(['v' => 99])];
    $app['events']->dispatch("Laravel\\Octane\\Events\\$end");
    $end === 'nothing' || same([range(0, $round), 0], [numbers($db), DB::transactionLevel()]);
    Illuminate\Container\Container::setInstance($app);
}

// A web request of a test ends while the test's tasks go on.
$app->terminate();
$older->cancel();

$kernel = new Illuminate\Foundation\Console\Kernel($app, $app['events']);
spawn(fn () => [delay(0.02), spawn(fn () => [delay(0.02), print "ok\n"])]);
$kernel->terminate(new Symfony\Component\Console\Input\ArrayInput([]), 0);
exit(0);
?>
--EXPECT--
ok
