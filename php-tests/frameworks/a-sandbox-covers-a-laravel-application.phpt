--TEST--
A sandbox covers Laravel's read host and outlives purge(), and a prefix or pretend() stays in its task
--FILE--
<?php

use Illuminate\Support\Facades\DB;

use function Async\{awaitAll, delay, spawn};

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/laravel-jobs.php';

$db = Database::named('pgsql');
pooledApplication($db, ['read' => ['host' => '127.0.0.1'], 'write' => ['host' => '127.0.0.1']]);
DB::getPdo()->setAttribute(PDO::ATTR_POOL_SANDBOX, true);
inTask(fn () => Number::create(['v' => 1]));
same(1, inTask(fn () => Number::count()));
DB::purge();
gc_collect_cycles();
Number::create(['v' => 2]);
DB::getPdo()->setAttribute(PDO::ATTR_POOL_SANDBOX, false);
same([], numbers($db));

$sql = fn () => DB::table('t')->toSql();
$prefixed = fn (string $prefix) => [DB::setTablePrefix($prefix), delay(0.005), $sql()][2];
same(['select * from "a_t"', 'select * from "b_t"', 'select * from "t"'], [...awaitAll(spawn($prefixed, 'a_'), spawn($prefixed, 'b_')), $sql()]);
concurrently(2, fn ($index) => DB::pretend(fn () => delay(0.005 * ($index + 1))));
same(false, DB::logging());
echo "ok\n";
?>
--EXPECT--
ok
