--TEST--
A connect outlasts its caller and serves the next
--FILE--
<?php

use function Async\delay;
use function Async\timeout;

require __DIR__ . '/../support/init.php';

$eventuallySucceeds = function (Closure $request, Async\Pool $pool) {
    for ($timeouts = 0; $timeouts < 50; $timeouts++) {
        try {
            timeout(0.25, $request);
            break;
        } catch (Async\TimeoutException) {
        }
    }
    same([true, 1], [$timeouts > 0 && $timeouts < 50, $pool->stats()['created']], "after $timeouts timeouts");
};
Database::all(function (Database $db) use ($eventuallySucceeds) {
    $options = [PDO::ATTR_POOL_INIT => fn () => delay(0.85)];
    $pdo = $db->pooled(1, $options);
    $eventuallySucceeds(fn () => scalar($pdo, 'select 1'), $pdo->getPool());
});
Database::servers(function (Database $db) use ($eventuallySucceeds) {
    [$proxy, $far] = $db->proxied(0.14);
    $pool = $far->pool(1, [PDO::ATTR_POOL_INIT => ['select 1']]);
    $eventuallySucceeds(fn () => $pool->acquire(), $pool);
    same(1, $proxy->counts()['connections']);
});
echo "ok\n";
?>
--EXPECT--
ok
