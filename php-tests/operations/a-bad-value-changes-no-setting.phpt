--TEST--
A bad value changes no setting
--FILE--
<?php

use Async\Pool;

use function Async\delay;

require __DIR__ . '/../support/init.php';

Database::each('sqlite', function (Database $db) {
    $pdo = $db->pooled(2);
    foreach ([new Pool(fn () => new stdClass(), 2), $db->pool(2), $pdo->getPool()] as $pool) {
        same($pool, $pool->configure());
        $good = ['min' => 1, 'max' => 7, 'maxLifetime' => 0.001, 'idleTimeout' => 0.001, 'acquireTimeout' => 0.0, 'maxWaiters' => 0, 'leakThreshold' => 0.001];
        $bad = [['min', -1], ['min', 8], ['max', 0], ['maxWaiters', -1]];
        foreach (['maxLifetime', 'idleTimeout', 'acquireTimeout', 'healthcheckInterval', 'checkTimeout', 'leakThreshold'] as $name) {
            array_push($bad, [$name, -0.5], [$name, NAN]);
        }
        foreach ($bad as [$name, $value]) {
            throws(ValueError::class, fn () => $pool->configure(...[$name => $value] + $good), "(\$$name)");
            throws(TypeError::class, fn () => $pool->configure(...[$name => 'soon'] + $good), "(\$$name)");
        }
        delay(0.01);
        same([0, 2, 0], [$pool->metrics()['min'], $pool->metrics()['max'], count($pool)]);
        concurrently(4, fn () => $pool->with(fn () => delay(0.02)));
        same('2 0 0 2 0', stats($pool));

        $pool->configure(min: 2);
        throws(ValueError::class, fn () => $pool->configure(max: 1), 'minimum (2)');
        $pool->configure(min: 1, max: 1)->configure(min: null, maxWaiters: 3);
        same([1, 1], [$pool->metrics()['min'], $pool->metrics()['max']]);
    }
});
echo "ok\n";
?>
--EXPECT--
ok
