--TEST--
A nested level lets the other tasks go on, however it ends
--FILE--
<?php

use Async\{Deferred, TimeoutException};

use function Async\{delay, spawn, timeout};

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/Framework.php';

Database::all(Framework::both('fw_release', function (Framework $app) {
    $connection = $app->connection;
    $fails = fn (Throwable $failure) => throws(Exception::class, fn () => $app->transaction(fn () => [$app->insert(-1), throw $failure]));
    $ways = [
        fn () => $app->transaction(fn () => $app->insert(1)),
        fn () => [$connection->beginTransaction(), $app->insert(2), $connection->commit()],
        fn () => [$connection->beginTransaction(), $app->insert(-2), $connection->rollBack()],
        fn () => $fails(new DomainException()),
        fn () => $fails(new PDOException('deadlock detected')),
        fn () => throws(Exception::class, fn () => $app->transaction(fn () => $app->value('select nothing from nowhere'))),
        fn () => throws(TimeoutException::class, fn () => timeout(slack(0.02), fn () => $app->transaction(fn () => [$app->insert(-3), delay(20)]))),
        fn () => $app->isDoctrine || [$connection->beginTransaction(), $app->insert(-4), $connection->beginTransaction(), $connection->rollBack(1)],
    ];
    $app->transaction(function () use ($app, $ways) {
        foreach ($ways as $way) {
            [$ended, $mayReturn] = [new Deferred(), new Deferred()];
            $child = spawn(fn () => [$way(), same(1, $app->depth()), $ended->complete(), $mayReturn->await()]);
            $ended->await();
            same(1, $app->value('select 1'));
            $mayReturn->complete();
            $child->await();
        }
    });
    same([1, 2], $app->committed());
}));
echo "ok\n";
?>
--EXPECT--
ok
