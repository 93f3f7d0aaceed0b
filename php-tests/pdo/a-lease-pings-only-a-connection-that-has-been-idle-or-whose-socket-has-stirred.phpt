--TEST--
A lease pings only a connection that has been idle or whose socket has stirred
--FILE--
<?php

use function Async\delay;

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    [$proxy, $proxied] = $db->proxied();
    $pool = $proxied->pool(1);
    $cost = fn () => $proxy->tripsOf(fn () => [$pool->with(fn () => null), delay(0.05)]);
    $cost();
    // A busy machine may take half a second to get from one to the next.
    same(1, min($cost(), $cost(), $cost()), 'the reset alone');
    delay(0.6);
    same(2, $cost(), 'a ping and the reset');

    $pool = $db->pool(1);
    $use = fn () => $pool->with($db->sessionOf(...));
    $db->kill($session = $use());
    holds($use() !== $session);
});
echo "ok\n";
?>
--EXPECT--
ok
