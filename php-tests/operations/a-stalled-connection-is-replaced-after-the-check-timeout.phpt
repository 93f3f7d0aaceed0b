--TEST--
A stalled connection is replaced after the check timeout
--FILE--
<?php

use function Async\await;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $direct) {
    [$proxy, $db] = $direct->proxied();
    [$explicit, $pdo] = [$db->pool(1), $db->pooled(1)];
    foreach ([[$explicit, $explicit->with(...)], [$pdo->getPool(), fn ($body) => await(spawn($body, $pdo))]] as [$pool, $use]) {
        $pool->configure(checkTimeout: slack(0.3));
        within(3.0, fn () => $use(function (PDO $pdo) use ($proxy) {
            $pdo->beginTransaction();
            $pdo->query('select 1');
            $proxy->stall();
        }));
        same('0 0 0 1 1', stats($pool), 'a stalled reset');

        $session = $use($db->sessionOf(...));
        $proxy->stall();
        $pool->configure(min: 1, healthcheckInterval: 0.05);
        eventually(fn () => stats($pool) === '1 0 0 3 2');
        holds($session !== $use($db->sessionOf(...)), 'a stalled health check');
        $pool->close();
    }
});
echo "ok\n";
?>
--EXPECT--
ok
