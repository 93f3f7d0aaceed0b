--TEST--
A cancelled task frees its Laravel lock
--FILE--
<?php

use Async\TimeoutException;

use function Async\delay;
use function Async\timeout;

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/laravel.php';

Database::servers(function (Database $db) {
    $db->admin()->exec('drop table if exists cache_locks');
    $db->admin()->exec('create table cache_locks (' . $db->pick('key', '`key`') . ' varchar(100) primary key, owner text, expiration int)');
    $app = laravelApplication(['main' => laravelConnection($db, ['pool' => ['max' => 2]])]);
    $lock = fn () => $app['cache']->store('database')->lock('report');
    foreach ([fn () => delay(20), fn () => $app['db']->select($db->sleep(20))] as $work) {
        throws(TimeoutException::class, fn () => timeout(slack(0.2), fn () => $lock()->get($work)));
        same('free', $lock()->get(fn () => 'free'));
    }
});
echo "ok\n";
?>
--EXPECT--
ok
