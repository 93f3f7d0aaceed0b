--TEST--
A savepoint that a child leaves open is rolled back, unless the child has returned
--FILE--
<?php

use Async\Deferred;

use function Async\{delay, spawn};

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/Framework.php';

Database::all(Framework::both('fw_left_open', function (Framework $app) {
    $app->transaction(function () use ($app) {
        $app->insert(1);
        $returned = new Deferred();
        $late = fn () => [$returned->await(), same(1, $app->depth()), $app->transaction(fn () => $app->insert(3))];
        [, , $grandchild] = inTask(fn () => [$app->connection->beginTransaction(), $app->insert(2), spawn($late)]);
        $returned->complete();
        $grandchild->await();
        throws(DomainException::class, fn () => inTask(fn () => [$app->connection->beginTransaction(), $app->insert(-6), throw new DomainException()]));
        $begun = new Deferred();
        $child = spawn(fn () => [$app->connection->beginTransaction(), $app->insert(-7), $begun->complete(), delay(20)]);
        $begun->await();
        $child->cancel();
    });
    same([1, 2, 3], $app->committed());
}));
echo "ok\n";
?>
--EXPECT--
ok
