--TEST--
Waiters wait for the live connections when the server has no room for more
--FILE--
<?php

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    $db->admin()->exec('drop user if exists cramped');
    $db->admin()->exec($db->pick("create user cramped password 'x' connection limit 2", "create user cramped identified by 'x' with max_user_connections 2; grant select on app.* to cramped"));
    [$proxy, $proxied] = (new Database($db->driver, $db->dsn, 'cramped', 'x'))->proxied();
    $pdo = $proxied->pooled(5);
    $work = fn () => $pdo->query($db->sleep(0.02))->rowCount();
    same(array_fill(0, 60, 1), concurrently(60, $work));
    holds($proxy->counts()['connections'] < 30, "{$proxy->counts()['connections']} connects were tried");

    // A pool with no connection has nothing to wait for.
    eventually(fn () => [concurrently(5, $work), count($pdo->getPool()) === 2][1], 15);
    inTask(fn () => throws(PDOException::class, fn () => $proxied->pooled(3)->query('select 1'), 'connections'));

    $db->admin()->exec($db->pick('alter user cramped connection limit 9', 'alter user cramped with max_user_connections 9'));
    eventually(fn () => [concurrently(10, $work), count($pdo->getPool()) === 5][1], 15);
});
echo "ok\n";
?>
--EXPECT--
ok
