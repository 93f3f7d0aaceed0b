--TEST--
A request() or a daemon() starts outside a framework's transaction
--FILE--
<?php

use Async\Deferred;

use function Async\{daemon, request};

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/Framework.php';

Database::all(Framework::both('fw_apart', function (Framework $app) {
    $store = fn (int $number) => [same(0, $app->depth()), $app->transaction(fn () => [same(1, $app->depth()), $app->insert($number)])];
    $ended = new Deferred();
    $app->connection->beginTransaction();
    request(fn () => $store(1));
    daemon($store, 2)->await();
    $late = daemon(fn () => [$ended->await(), $store(3)]);
    $app->insert(-1);
    $app->connection->rollBack();
    $ended->complete();
    $late->await();
    same([1, 2, 3], $app->committed());
}));

// Asking for the level needs no connection.
Database::all(Framework::both('fw_apart', fn (Framework $app) => $app->transaction(fn () => [$app->insert(1), same(0, request($app->depth(...)))]), max: 1));
echo "ok\n";
?>
--EXPECT--
ok
