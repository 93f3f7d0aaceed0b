--TEST--
Mass cancellation keeps sessions bounded
--FILE--
<?php

use Async\TimeoutException;

use function Async\timeout;

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    [$proxy, $proxied] = $db->proxied();
    $pool = $proxied->pool(10);
    $timeouts = concurrently(1000, fn ($number) => throws(
        TimeoutException::class,
        fn () => timeout(slack(0.1) * (1 + intdiv($number, 50)), fn () => $pool->with(fn (PDO $pdo) => $pdo->query($db->sleep(24))))
    ));
    same(1000, count($timeouts));
    eventually(fn () => $db->running('sleep(24)') === 0);
    holds($proxy->counts()['peak'] <= 10 + 4 + 4, 'the maximum, the cancel connections and those being closed');
    holds($pool->stats()['discarded'] >= 50, stats($pool));
    same([0, 0], [$pool->stats()['busy'], $pool->stats()['waiting']]);
});
echo "ok\n";
?>
--EXPECT--
ok
