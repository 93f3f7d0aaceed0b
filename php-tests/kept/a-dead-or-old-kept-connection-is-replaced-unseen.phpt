--TEST--
A dead or old kept connection is replaced unseen
--FILE--
<?php

use function Async\delay;

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    $write = fn (PDO $pdo) => $pdo->exec('insert into kept_rows (v) values (1)');
    $db->table('kept_rows');
    $db->kill($db->sessionOf($db->kept()));
    same(1, $write($db->kept()));

    foreach (['maxLifetime', 'idleTimeout'] as $limit) {
        $session = $db->sessionOf($db->kept());
        delay(0.15);
        $pdo = $db->kept();
        $pdo->getPool()->configure(...[$limit => 0.1]);
        holds($db->sessionOf($pdo) !== $session, $limit);
        $pdo = null;
    }

    $init = [PDO::ATTR_POOL_INIT => [$db->pick("set idle_session_timeout = '1s'", 'set wait_timeout = 1')]];
    // MySQL's first reset leaves the list to the next request.
    $db->sessionOf($db->kept(2, $init));
    $session = $db->sessionOf($db->kept(2, $init));
    eventually(fn () => !in_array($session, $db->sessions()));
    same(1, $write($db->kept(2, $init)));

    [$proxy, $proxied] = $db->proxied();
    $write($proxied->kept());
    $proxy->reset();
    same(1, $write($proxied->kept()));
    $write($pdo = $proxied->kept());
    $proxy->stall();
    $pdo = null;
    $pdo = $proxied->kept();
    $pdo->getPool()->configure(checkTimeout: slack(0.2));
    same(1, within(2, fn () => $write($pdo)));
    same([6], $db->column('select count(*) from kept_rows'));
});
echo "ok\n";
?>
--EXPECT--
ok
