--TEST--
A pdo pool gives a silent connection five seconds
--FILE--
<?php

use function Async\await;
use function Async\awaitAll;
use function Async\delay;
use function Async\spawn;
use function Async\timeout;

require __DIR__ . '/../support/init.php';

$checks = [];
Database::servers(function (Database $direct) use (&$checks) {
    [$proxy, $db] = $direct->proxied();
    [$explicit, $pdo] = [$db->pool(1), $db->pooled(1)];
    foreach ([$explicit->with(...), fn ($body) => await(spawn($body, $pdo))] as $use) {
        $session = $use($db->sessionOf(...));
        $checks[] = fn () => holds($session !== $use($db->sessionOf(...)));
    }
    $proxy->stall();
});
// The pooled PDO pings only what has been idle for this long.
delay(5.05);
$start = microtime(true);
timeout(slack(9), fn () => awaitAll(...array_map(spawn(...), $checks)));
holds(microtime(true) - $start >= 5);
echo "ok\n";
?>
--EXPECT--
ok
