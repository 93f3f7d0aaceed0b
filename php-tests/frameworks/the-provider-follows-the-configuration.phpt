--TEST--
Laravel's provider pools only what has 'pool', with read and write hosts and set-up SQL
--FILE--
<?php

use Illuminate\Support\Facades\DB;

use function Async\{awaitAll, delay, spawn};

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/laravel.php';

Database::servers(function (Database $db) {
    $db->table('app_numbers');
    [[$reads, $reader], [$writes, $writer]] = [$db->proxied(), $db->proxied()];
    $app = laravelApplication([
        'main' => laravelConnection($db, ['pool' => ['max' => 3], 'timezone' => $db->pick('Asia/Tokyo', '+09:00'), 'strict' => true]),
        'plain' => laravelConnection($db),
        'split' => laravelConnection($db, ['pool' => true, 'sticky' => true, 'read' => ['port' => $reader->port()], 'write' => ['port' => $writer->port()]]),
        'maria' => laravelConnection($db, ['pool' => true, 'driver' => $db->pick('pgsql', 'mariadb')]),
        'typo' => laravelConnection($db, ['pool' => ['maximum' => 3]]),
    ]);
    same([3, false], [DB::getPdo()->getAttribute(PDO::ATTR_POOL_MAX), DB::connection('plain')->getPdo()->getAttribute(PDO::ATTR_POOL_ENABLED)]);
    throws(InvalidArgumentException::class, fn () => DB::connection('typo'), "unknown key 'maximum'");
    $zone = fn () => DB::transaction(fn () => [delay(0.02), DB::selectOne($db->pick("select current_setting('timezone') z", 'select @@time_zone z'))->z][1]);
    same(array_fill(0, 6, $db->pick('Asia/Tokyo', '+09:00')), concurrently(6, $zone));
    same([0, 0], [DB::connection('maria')->table('app_numbers')->count(), DB::getPdo()->getPool()->activeCount()]);

    $numbers = fn () => DB::connection('split')->table('app_numbers');
    same(0, $writes->tripsOf(fn () => inTask(fn () => $numbers()->count())));
    same(0, $reads->tripsOf(fn () => same(1, inTask(fn () => $numbers()->insert(['v' => 1]) ? inTask(fn () => $numbers()->count()) : null))), 'sticky');

    $default = fn ($name) => DB::usingConnection($name, fn () => [delay(0.01), DB::connection()->getName()][1]);
    same(['plain', 'split', 'main'], awaitAll(spawn($default, 'plain'), spawn($default, 'split'), spawn(fn () => DB::connection()->getName())));
});
echo "ok\n";
?>
--EXPECT--
ok
