--TEST--
A child that outlives a commit begins real transactions, and one that outlives a rollback throws
--FILE--
<?php

use Async\Deferred;

use function Async\{spawn, suspend};

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/Framework.php';

Database::all(Framework::both('fw_outlives', function (Framework $app) {
    $connection = $app->connection;
    $outlive = function (string $end, Closure $afterwards) use ($app, $connection) {
        $ended = new Deferred();
        $connection->beginTransaction();
        $child = spawn(fn () => [$app->depth(), $ended->await(), $afterwards()]);
        suspend();
        $connection->$end();
        $ended->complete();
        $child->await();
    };
    $store = fn (int $number) => $app->transaction(fn () => $app->insert($number));
    $outlive('commit', fn () => [same(0, $app->depth()), $app->transaction(fn () => [$app->insert(1), same([1, []], [$app->depth(), $app->committed()])])]);
    $outlive('rollBack', fn () => [throws(Exception::class, fn () => $store(-1), '25000'), throws(Exception::class, fn () => $app->insert(-2), '25000')]);
    $app->transaction(fn () => $outlive('commit', fn () => [same(1, $app->depth()), $store(2)]));
    $app->transaction(fn () => $outlive('rollBack', fn () => throws(Exception::class, fn () => $store(-3), '25000')));

    // These begin while the commit is on its way, or wait for their turn behind it.
    foreach ([0, 1, 2] as $pauses) {
        $children = $app->transaction(function () use ($app, $store, $pauses) {
            $app->insert(3);
            $children = [spawn($store, 4), spawn($store, 4)];
            for ($pause = 0; $pause < $pauses; $pause++) {
                suspend();
            }
            return $children;
        });
        Async\awaitAll(...$children);
    }
    same([1, 2, 3, 3, 3, 4, 4, 4, 4, 4, 4], $app->committed());
}));
echo "ok\n";
?>
--EXPECT--
ok
