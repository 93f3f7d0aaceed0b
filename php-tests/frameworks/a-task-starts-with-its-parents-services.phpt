--TEST--
A task starts with its parent's tenant, user and locale, and shares with it only what is meant to be shared
--FILE--
<?php

use Async\Bridge\Laravel\Services;
use Illuminate\Support\Facades\{Cache, DB, Event, Mail};

use function Async\{await, awaitAll, delay, spawn};

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/laravel-site.php';

final class Totals
{
    public int $count = 0;
}

final class Throttled
{
    public int $count = 0;

    public function __construct(public Async\Mutex $lock = new Async\Mutex())
    {
    }
}

$app = site(Database::named('pgsql'));
Services::share(Totals::class);
array_map($app->singleton(...), [Totals::class, Throttled::class]);
$app->singleton('permits', fn () => new Async\Semaphore(2));
$app->scoped('scoped permits', fn () => new Async\Semaphore(2));

become(1);
$parent = whoIsServed();
$outcomes = concurrently(6, fn ($task) => [whoIsServed(), become($task + 10), $own = whoIsServed(), delay(0.01), whoIsServed(), inTask(whoIsServed(...))]);
foreach ($outcomes as $task => [$start, , $own, , $later, $ofChild]) {
    same([$parent, $task + 10, [1, $task + 10], $own, $own], [$start, $own[5], $own[9], $later, $ofChild]);
}
same($parent, whoIsServed());

// It has what the parent had at the spawn.
$tasks = array_map(fn ($number) => [become($number), spawn(fn () => whoIsServed()[0])][1], [3, 4, 5]);
same(['north', 'south', 'west'], awaitAll(...$tasks));

inTask(fn () => Event::listen('ping', fn () => 'heard'));
same([], Event::dispatch('ping'));

// These are built or opened first by a child.
$seen = concurrently(3, fn () => [app(Totals::class)->count++, app(Throttled::class)->count++, app('permits'), app('scoped permits'), delay(0.001)]);
same([3, 3, array_fill(0, 3, app('permits'))], [app(Totals::class)->count, app(Throttled::class)->count, array_column($seen, 2)]);
holds($seen[0][3] !== $seen[1][3]);

$ended = false;
inTask(function () use (&$ended) {
    Cache::store('array')->put('key', 'value');
    session()->put('key', 'value');
    cookie()->queue('name', 'value');
    Mail::raw('Hello', fn ($mail) => $mail->from('shop@example.test')->to('first@example.test'));
    app()->terminating(function () use (&$ended) {
        $ended = true;
    });
});
$app->terminate();
$transport = method_exists($app['mailer'], 'getSwiftMailer') ? Mail::getSwiftMailer()->getTransport() : Mail::getSymfonyTransport();
same(['value', 'value', true, 1, true], [Cache::store('array')->get('key'), session('key'), cookie()->hasQueued('name'), count($transport->messages()), $ended]);

$artisan = new Illuminate\Console\Application($app, $app['events'], '1');
$artisan->add(new class extends Illuminate\Console\Command {
    protected $signature = 'greet {name}';

    public function handle()
    {
        [usleep(5000), $this->line($this->argument('name'))];
    }
});
same(["0\n", "1\n"], concurrently(2, fn ($task) => [$artisan->call('greet', ['name' => "$task"]), $artisan->output()][1]));

DB::enableQueryLog();
concurrently(2, fn () => DB::select('select 1'));
same(2, count(DB::getQueryLog()));
echo "ok\n";
?>
--EXPECT--
ok
