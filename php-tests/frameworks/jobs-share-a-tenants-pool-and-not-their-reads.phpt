--TEST--
Jobs of one tenant share a pool, many tenants keep few connections, and sticky reads are each job's
--FILE--
<?php

use Illuminate\Support\Facades\DB;

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/laravel-site.php';

final class Step implements Illuminate\Contracts\Queue\ShouldQueue
{
    public static Closure $body;
    public static array $results;

    public function __construct(public int $number)
    {
    }

    public static function run(int $count, Closure $body)
    {
        [self::$body, self::$results] = [$body, []];
        app('queue')->bulk(array_map(fn ($number) => new self($number), range(1, $count)));
        laravelWorker(app(), 10, ['--memory' => 1000]);
        ksort(self::$results);
        same([[], $count], [app(Illuminate\Contracts\Debug\ExceptionHandler::class)->reported, count(self::$results)]);
        return self::$results;
    }

    public function handle()
    {
        self::$results[$this->number] = (self::$body)($this->number);
    }
}

$db = Database::named('pgsql');
$app = site($db, ['pool' => ['max' => 3]]);
$sessions = fn () => (int) $db->column("select count(*) from pg_stat_activity where datname = current_database() and backend_type = 'client backend'")[0];
$session = fn () => DB::selectOne('select pg_backend_pid() id, pg_sleep(0.002)')->id;

holds(count(array_unique(Step::run(40, fn () => [app(Tenancy::class)->enter('north'), $session()][1]))) <= 3, 'one pool serves the tenant');
$ids = Step::run(10, fn ($number) => [app(Tenancy::class)->enter('south'), $session(), usleep(100_000 + 10_000 * $number), $session(), DB::purge('tenant')][3]);
holds(count(array_unique($ids)) <= 3, "a job's purge() leaves the pool to the others");
eventually(fn () => $db->column('select pid from pg_stat_activity where pid in (' . implode(',', $ids) . ')') === []);
same([1 => [1], [2]], Step::run(2, fn ($number) => [request()->merge(["k$number" => $number]), usleep(10_000), array_values(request()->all())][2]));

// The collector must not be what closes them.
gc_disable();
$peak = max(Step::run(150, fn ($number) => [app(Tenancy::class)->enter("t$number"), $session(), $sessions()][2]));
holds($peak < 40, "$peak sessions");
gc_enable();

$db->table('app_numbers');
[$reads, $reader] = $db->proxied();
config(['database.connections.split' => ['sticky' => true, 'read' => ['port' => $reader->port()], 'write' => []] + config('database.connections.main')]);
foreach (['opened by each job', 'opened by the worker'] as $case) {
    $isSticky = fn () => DB::connection('split')->getReadPdo() === DB::connection('split')->getPdo();
    $write = fn () => DB::connection('split')->table('app_numbers')->insert(['v' => 1]);
    same([1 => true, false, true, false], Step::run(4, fn ($number) => [$number % 2 && inTask($write), usleep(20_000), $isSticky()][2]), $case);
    same(false, $isSticky());
}

// One job's purge() of a connection without a pool takes nothing from another's transaction.
config(['database.connections.plain' => laravelConnection($db)]);
$db->table('app_numbers');
DB::connection('plain')->select('select 1');
Step::run(2, fn ($number) => $number === 2 ? [usleep(20_000), DB::purge('plain')] : DB::connection('plain')->transaction(function ($plain) {
    [$plain->table('app_numbers')->insert(['v' => 1]), usleep(100_000), $plain->table('app_numbers')->insert(['v' => 2])];
}));
same([1, 2], $db->column('select v from app_numbers order by v'));
echo "ok\n";
?>
--EXPECT--
ok
