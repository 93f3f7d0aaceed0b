--TEST--
A transaction that the server ends under a child commits nothing
--FILE--
<?php

use Async\Deferred;

use function Async\daemon;

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/Framework.php';

Database::servers(Framework::both('fw_lost', function (Framework $app) {
    $refused = fn (Closure $body) => inTask(fn () => throws(Exception::class, $body));
    throws(Exception::class, fn () => $app->transaction(function () use ($app, $refused) {
        $app->insert(-1);
        $refused(fn () => $app->transaction(fn () => [$app->killConnection(), $app->insert(-2)]));
        $refused(fn () => $app->insert(-3));
        $refused(fn () => $app->transaction(fn () => $app->insert(-4)));
        $app->isDoctrine || inTask(fn () => $app->connection->afterCommit(fn () => print("called\n")));
    }));
    $app->transaction(fn () => $app->insert(1));
    same([0, [1]], [$app->depth(), $app->committed()]);
}));

Database::each('mysql', Framework::both('fw_victim', function (Framework $app) {
    array_map($app->insert(...), [0, 0, 0, 0, 0, 0]);
    $add = fn (string $ids) => $app->connection->{$app->isDoctrine ? 'executeStatement' : 'update'}("update fw_victim set v = v + 1 where id in ($ids)");
    $attempt = function (Closure $body) {
        try {
            $body();
        } catch (Exception) {
        }
    };
    throws(Exception::class, function () use ($app, $add, $attempt, &$rival) {
        $app->transaction(function () use ($app, $add, $attempt, &$rival) {
            $add('1');
            // The server rolls back the transaction that has written less.
            $locked = new Deferred();
            $rival = daemon(fn () => $app->transaction(fn () => [array_map($add, ['2', '3', '4', '5', '6']), $locked->complete(), $add('1')]));
            $locked->await();
            inTask(fn () => throws(Exception::class, fn () => $app->transaction(fn () => $add('2'))));
            inTask($attempt, fn () => $app->transaction(fn () => $app->insert(-1)));
            inTask($attempt, fn () => $app->insert(-2));
        });
    });
    $rival->await();
    $app->transaction(fn () => $app->insert(2));
    same([0, [1, 1, 1, 1, 1, 1, 2]], [$app->depth(), $app->committed()]);
}));
echo "ok\n";
?>
--EXPECT--
ok
