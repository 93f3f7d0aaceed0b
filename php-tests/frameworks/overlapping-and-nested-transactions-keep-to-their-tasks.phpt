--TEST--
Overlapping and nested transactions keep to their tasks
--FILE--
<?php

use function Async\delay;

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/Framework.php';

Database::all(Framework::both('fw_overlap', function (Framework $app) {
    concurrently(6, function (int $n) use ($app) {
        $work = fn () => $app->transaction(function () use ($app, $n) {
            $app->insert($n);
            delay(0.01);
            $app->transaction(fn () => [$app->insert(10 + $n), same(2, $app->depth())]);
            throws(DomainException::class, fn () => $app->transaction(fn () => [$app->insert(20 + $n), delay(0.01), throw new DomainException()]));
            same(1, $app->depth());
            $n % 2 && throw new RangeException();
        });
        $n % 2 ? throws(RangeException::class, $work) : $work();
    });
    same([[0, 2, 4, 10, 12, 14], 0], [$app->committed(), $app->pool()->activeCount()]);
}));
echo "ok\n";
?>
--EXPECT--
ok
