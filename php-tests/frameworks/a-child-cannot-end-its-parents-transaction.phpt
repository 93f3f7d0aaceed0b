--TEST--
A child cannot end its parent's transaction or savepoint
--FILE--
<?php

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/Framework.php';

Database::all(Framework::both('fw_owner', function (Framework $app) {
    $connection = $app->connection;
    $close = $connection->{$app->isDoctrine ? 'close' : 'disconnect'}(...);
    $meddle = function () use ($app, $connection, $close) {
        $depth = $app->depth();
        inTask(function () use ($app, $connection, $depth) {
            throws(LogicException::class, $connection->commit(...), 'Only the task that began');
            throws(LogicException::class, $connection->rollBack(...), 'Only the task that began');
            $app->isDoctrine || $app->transaction(fn () => throws(LogicException::class, fn () => $connection->rollBack(0)));
            $app->isDoctrine || throws(LogicException::class, $app->capsule->getDatabaseManager()->purge(...), 'cannot purge');
            same($depth, $app->depth());
        });
        inTask(fn () => [$close(), same(0, $app->depth())]);
        inTask(fn () => [$connection->beginTransaction(), $app->insert(-1), $close(), same(0, $app->depth())]);
        same([$depth, []], [$app->depth(), $app->committed()]);
        $app->insert($depth);
    };
    $app->transaction(fn () => [$meddle(), $app->transaction($meddle)]);
    same([1, 2], $app->committed());
}));
echo "ok\n";
?>
--EXPECT--
ok
