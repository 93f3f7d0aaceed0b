--TEST--
Reading costs one round trip
--FILE--
<?php

use function Async\delay;

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    $db->table('trips');
    [$proxy, $proxied] = $db->proxied();
    foreach ([0, 8] as $cache) {
        $pdo = $proxied->pooled(1, cache: $cache);
        $read = function () use ($pdo) {
            $statement = $pdo->prepare("select count(*), 'set x' /* ; set y */ from trips where id in (?)");
            $statement->execute([1]);
            delay(0.001);
            return $statement->fetchColumn();
        };
        inTask($read);
        same(20, $proxy->tripsOf(fn () => same(array_fill(0, 20, 0), concurrently(20, $read))), "with a cache of $cache");
    }
});
echo "ok\n";
?>
--EXPECT--
ok
