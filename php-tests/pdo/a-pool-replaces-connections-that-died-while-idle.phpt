--TEST--
A pool replaces connections that died while idle
--FILE--
<?php

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    $pool = $db->pool(1);
    $db->kill($pool->with($db->sessionOf(...)));
    same(1, $pool->with(fn (PDO $pdo) => scalar($pdo, 'select 1')));
    same('1 0 0 2 1', stats($pool));
});
Database::each('mysql', function (Database $db) {
    $options = [PDO::MYSQL_ATTR_INIT_COMMAND => 'set wait_timeout = 1'];
    [$pool, $pooled] = [$db->pool(1, $options), $db->pooled(1, $options)];
    $sessions = fn () => [$pool->with($db->sessionOf(...)), $db->sessionOf($pooled)];
    $before = $sessions();
    sleep(2);
    same([], array_intersect($before, $sessions()));
});
echo "ok\n";
?>
--EXPECT--
ok
