--TEST--
A lease pings only a connection that has been idle or whose socket has stirred
--FILE--
<?php

use function Async\delay;

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    [$proxy, $proxied] = $db->proxied();
    $pool = $proxied->pool(1);
    $cost = fn () => $proxy->tripsOf(fn () => $pool->with(fn () => null));
    $cost();
    // Oracle's MySQL forgets the database's character set in a reset, so the database is chosen again.
    $reset = $db->driver === 'mysql' && !$db->isMariadb() ? 2 : 1;
    // A busy machine may take half a second to get from one to the next.
    same($reset, min($cost(), $cost(), $cost()), 'the reset alone');
    delay(0.6);
    same($reset + 1, $cost(), 'a ping and the reset');

    $pool = $db->pool(1);
    $use = fn () => $pool->with($db->sessionOf(...));
    $db->kill($session = $use());
    holds($use() !== $session);
});
echo "ok\n";
?>
--EXPECT--
ok
