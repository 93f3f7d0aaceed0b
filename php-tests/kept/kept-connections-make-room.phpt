--TEST--
A process keeps connections for four keys, and closes them when the server has no room
--FILE--
<?php

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    $tenant = fn (int $number) => $db->sessionOf($db->kept(2, [PDO::ATTR_POOL_INIT => ["select $number"]]));
    $sessions = array_map($tenant, range(0, 9));
    eventually(fn () => array_keys(array_intersect($sessions, $db->sessions())) === [6, 7, 8, 9]);
    same(array_slice($sessions, 6), array_map($tenant, range(6, 9)));

    $db->admin()->exec('drop user if exists kept_few');
    $db->admin()->exec($db->pick(
        "create user kept_few password 'few' connection limit 1",
        "create user kept_few identified by 'few' with max_user_connections 1; grant select on app.* to kept_few"
    ));
    $few = new Database($db->driver, $db->dsn, 'kept_few', 'few');
    $ways = [fn () => $few->plain(), fn () => $few->pooled(), fn () => $few->kept(1, [PDO::ATTR_TIMEOUT => 7]), fn () => $few->plain([PDO::ATTR_PERSISTENT => true])];
    foreach ($ways as $connect) {
        $kept = $db->sessionOf($few->kept());
        holds(($session = $db->sessionOf($connect())) !== $kept);
        in_array($session, $db->sessions()) && @outcome($db->admin(), $db->pick("select pg_terminate_backend($session)", "kill $session"));
        eventually(fn () => !in_array($session, $db->sessions()));
    }

    // One that is in use stays.
    $db->sessionOf($pdo = $few->kept());
    $tenant(0);
    throws(PDOException::class, $few->plain(...), $db->pick('too many connections', 'max_user_connections'));
    $pdo->getPool()->close();
    $db->admin()->exec('drop user kept_few');
});
echo "ok\n";
?>
--EXPECT--
ok
