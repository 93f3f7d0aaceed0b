--TEST--
A child in a transaction reads from the write host
--FILE--
<?php

use Illuminate\Support\Facades\DB;

use function Async\request;

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/laravel-jobs.php';

Database::all(function (Database $db) {
    pooledApplication($db, ['read' => ['pool' => ['max' => 2]], 'write' => ['pool' => ['max' => 3]]]);
    $read = fn () => [DB::getReadPdo()->getAttribute(PDO::ATTR_POOL_MAX), Number::count()];
    DB::transaction(fn () => [Number::create(['v' => 1]), same([3, 1], inTask($read)), same([2, 0], request($read))]);
});
echo "ok\n";
?>
--EXPECT--
ok
