--TEST--
Inside an application the bridge's Capsule does what Laravel's does, and leaves the application's transactions alone
--FILE--
<?php

use Async\Bridge\Laravel\Capsule;
use Illuminate\Database\Capsule\Manager as StockCapsule;

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/laravel.php';

/** What is stored and called when the application rolls back around a capsule's transaction. */
function rollBackAround(Database $db, bool $isOurs, bool $sharesContainer, bool $hasOwnTransactions)
{
    $db->table('app_numbers');
    $settings = laravelConnection($db, $isOurs ? ['pool' => true] : []);
    $app = laravelApplication(['main' => $settings], hasProvider: $isOurs);
    // As RefreshDatabase does from Laravel 10 on.
    $hasOwnTransactions && $app->instance('db.transactions', new Illuminate\Database\DatabaseTransactionsManager());
    [$main, $called] = [$app['db']->connection(), new ArrayObject()];
    $capsule = new ($isOurs ? Capsule::class : StockCapsule::class)($sharesContainer ? $app : null);
    $capsule->addConnection($settings);

    $main->beginTransaction();
    $main->insert('insert into app_numbers (v) values (1)');
    $app['db.transactions']->addCallback(fn () => $called->append('rolled back'));
    $write = fn () => $capsule->getConnection()->transaction(fn ($connection) => $connection->insert('insert into app_numbers (v) values (2)'));
    $isOurs ? inTask($write) : $write();
    $main->rollBack();
    return [array_map(intval(...), $db->column('select v from app_numbers')), (array) $called, $app['db']->getDefaultConnection()];
}

Database::servers(function (Database $db) {
    foreach ([[false, false], [true, false], [false, true], [true, true]] as $case) {
        $expected = [[2], [], $case[0] ? 'default' : 'main'];
        same([$expected, $expected], [rollBackAround($db, false, ...$case), rollBackAround($db, true, ...$case)], json_encode($case));
    }
});
throws(LogicException::class, fn () => new Capsule(laravelApplication([], hasProvider: false)), 'needs the provider');
echo "ok\n";
?>
--EXPECT--
ok
