--TEST--
A child's transaction is a savepoint in its parent's
--FILE--
<?php

use function Async\suspend;

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/Framework.php';

Database::all(Framework::both('fw_child', function (Framework $app) {
    $child = function (int $n) use ($app) {
        same(1, $app->depth());
        $work = fn () => $app->transaction(function () use ($app, $n) {
            $app->insert($n);
            suspend();
            inTask(fn () => [same(2, $app->depth()), $app->transaction(fn () => [same(3, $app->depth()), $app->insert(10 + $n)])]);
            $n % 2 && throw new DomainException();
        });
        $n % 2 ? throws(DomainException::class, $work) : $work();
        same(1, $app->depth());
    };
    throws(RangeException::class, fn () => $app->transaction(fn () => [concurrently(4, $child), throw new RangeException()]));
    same([], $app->committed());
    $app->transaction(fn () => [concurrently(4, $child), same([], $app->committed())]);
    same([[0, 2, 10, 12], 0, 0], [$app->committed(), $app->depth(), $app->pool()->activeCount()]);
}, max: 1));
echo "ok\n";
?>
--EXPECT--
ok
