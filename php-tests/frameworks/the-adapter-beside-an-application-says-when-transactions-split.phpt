--TEST--
Laravel's adapter beside an application holds back afterCommit jobs, and refuses a split transaction
--FILE--
<?php

use Async\Bridge\Laravel\Connections;
use Illuminate\Support\Facades\DB;

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/laravel-jobs.php';

$db = Database::named('pgsql');
$db->table('app_numbers');
laravelTables($app = laravelApplication(['main' => laravelConnection($db)], hasProvider: false));
$adapter = new Connections(['main' => laravelConnection($db)]);
$push = fn () => $app['queue']->push(new StoreNumber(1, afterCommit: true));
throws(DomainException::class, fn () => $adapter->connection()->transaction(fn () => [$push(), throw new DomainException()]));
same(0, $app['queue']->size());
$adapter->connection()->transaction($push);
same(1, $app['queue']->size());

Number::setConnectionResolver($adapter);
throws(LogicException::class, fn () => DB::transaction(fn () => Number::create(['v' => 1])), "add 'pool'");
throws(LogicException::class, fn () => $adapter->connection()->transaction(fn () => DB::table('app_numbers')->insert(['v' => 2])), "add 'pool'");
Number::create(['v' => 3]);
same([3], numbers($db));
echo "ok\n";
?>
--EXPECT--
ok
