--TEST--
Laravel does not go on after a lock was lost with its connection
--FILE--
<?php

use Illuminate\Support\Facades\DB;

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/laravel-jobs.php';

Database::servers(function (Database $db) {
    pooledApplication($db);
    $kill = fn () => $db->kill($db->sessionOf(DB::getPdo()));
    $kill();
    same(0, Number::count());
    DB::select($db->pick('select pg_advisory_lock(19)', "select get_lock('app', 1)"));
    $kill();
    throws(PDOException::class, fn () => Number::create(['v' => 1]));
    throws(PDOException::class, fn () => DB::transaction(fn () => Number::create(['v' => 2])));
    DB::reconnect();
    Number::create(['v' => 3]);
    same([3], numbers($db));
});
echo "ok\n";
?>
--EXPECT--
ok
