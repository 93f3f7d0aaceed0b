--TEST--
One transaction covers Eloquent and the DB facade, and holds back afterCommit jobs
--FILE--
<?php

use Illuminate\Support\Facades\DB;

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/laravel-jobs.php';

$app = pooledApplication($db = Database::named('pgsql'));
$eloquent = (new Number())->getConnection();
$push = fn () => $app['queue']->push(new StoreNumber(1, afterCommit: true));
throws(DomainException::class, fn () => $eloquent->transaction(fn () => [$push(), same(0, $app['queue']->size()), throw new DomainException()]));
same(0, $app['queue']->size());
$eloquent->transaction($push);
same(1, $app['queue']->size());

throws(DomainException::class, fn () => DB::transaction(fn () => [Number::create(['v' => 1]), throw new DomainException()]));
throws(DomainException::class, fn () => $eloquent->transaction(fn () => [DB::table('app_numbers')->insert(['v' => 2]), throw new DomainException()]));
Number::create(['v' => 3]);
same([3], numbers($db));
echo "ok\n";
?>
--EXPECT--
ok
