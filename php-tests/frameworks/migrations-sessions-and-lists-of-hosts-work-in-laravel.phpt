--TEST--
Migrations, sessions and a list of hosts work through Laravel's provider
--FILE--
<?php

use Illuminate\Support\Facades\{DB, Schema};

use function Async\{await, delay, spawn};

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/laravel-jobs.php';

Database::all(function (Database $db) {
    $app = pooledApplication($db);
    $app['config']->set('database.migrations', 'app_migrations');
    $app->register(Illuminate\Database\MigrationServiceProvider::class);
    array_map(fn ($table) => Schema::dropIfExists($table), ['app_migrations', 'app_parcels', 'app_broken']);
    $migration = function (string $name, string $up, string $down) use (&$folder) {
        $imports = 'use Illuminate\Support\Facades\Schema;';
        file_put_contents("$folder/$name.php", "<?php $imports return new class extends Illuminate\Database\Migrations\Migration { function up() { $up; } function down() { $down; } };");
    };
    $folder = scratch();
    $migration('2020_01_01_000000_parcels', 'Schema::create("app_parcels", fn ($t) => $t->id())', 'Schema::drop("app_parcels")');
    $migration('2020_01_02_000000_grams', 'Schema::table("app_parcels", fn ($t) => $t->integer("grams")->default(5))', '');
    $migrator = $app['migrator'];
    $migrator->getRepository()->createRepository();

    // Other tasks go on querying meanwhile, and are no part of a migration's transaction.
    $writer = spawn(fn () => array_map(fn ($number) => [Number::create(['v' => $number]), delay(0.002)], range(1, 20)));
    same(2, count(inTask(fn () => $migrator->run([$folder]))));
    DB::table('app_parcels')->insert(['id' => 1]);
    same([5], array_map(intval(...), $db->column('select grams from app_parcels')));
    $migration('2020_01_03_000000_broken', 'Schema::create("app_broken", fn ($t) => $t->id()); throw new DomainException()', '');
    throws(DomainException::class, fn () => inTask(fn () => $migrator->run([$folder])));
    same([$db->driver !== 'pgsql', 2], [Schema::hasTable('app_broken'), count($migrator->getRepository()->getRan())]);
    inTask(fn () => $migrator->rollback([$folder]));
    await($writer);
    same([false, range(1, 20)], [Schema::hasTable('app_parcels'), numbers($db)]);

    $app->instance('auth.driver', new Illuminate\Auth\RequestGuard(fn () => null, new Illuminate\Http\Request()));
    $app['config']->set('session', ['driver' => 'database', 'table' => 'app_sessions', 'lifetime' => 10, 'cookie' => 'session']);
    $session = function (int $number) use ($app) {
        $store = (new Illuminate\Session\SessionManager($app))->driver();
        $store->setId(str_pad("$number", 40, 'a'));
        $store->start();
        return $store;
    };
    concurrently(6, fn ($number) => tap($session($number), fn ($store) => $store->put('number', $number))->save());
    same(range(0, 5), concurrently(6, fn ($number) => $session($number)->get('number')));
});

Database::servers(function (Database $db) {
    // The server listens on the second address only. Laravel shuffles the list, so each round has its own order.
    foreach (range(1, 8) as $round) {
        laravelApplication(['main' => laravelConnection($db, ['pool' => true, 'host' => ['127.0.0.2', '127.0.0.1']])]);
        same([1, 1, 1], concurrently(3, fn () => (int) DB::selectOne('select 1 as one')->one));
    }
});
echo "ok\n";
?>
--EXPECT--
ok
