--TEST--
A connection goes only to the same key
--FILE--
<?php

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    $db->admin()->exec('drop user if exists kept_other');
    $db->admin()->exec($db->pick("create user kept_other password 'other'", "create user kept_other identified by 'other'"));
    $db->driver === 'mysql' && $db->admin()->exec('grant select on app.* to kept_other');
    $variants = [
        fn () => $db->kept(),
        fn () => (new Database($db->driver, $db->dsn, 'kept_other', 'other'))->kept(),
        fn () => (new Database($db->driver, $db->dsn . $db->pick(';application_name=x', ';charset=utf8mb4'), $db->user, $db->password))->kept(),
        fn () => $db->kept(2, [PDO::ATTR_TIMEOUT => 7]),
        fn () => $db->kept(2, [PDO::ATTR_POOL_INIT => ['select 1']]),
        fn () => $db->kept(2, [PDO::ATTR_POOL_INIT => ['select 2']]),
        fn () => $db->kept(2, [PDO::ATTR_POOL_INIT => fn () => null]),
    ];
    // A process keeps connections for four keys.
    foreach ([[0, 4, 5, 6], [0, 1, 2, 3]] as $numbers) {
        $sessions = fn () => array_map(fn ($number) => $db->sessionOf($variants[$number]()), $numbers);
        same($first = $sessions(), $sessions());
        same($first, array_unique($first));
    }
    throws(PDOException::class, fn () => $db->sessionOf((new Database($db->driver, $db->dsn, $db->user, 'wrong'))->kept()));
    holds(!in_array($db->sessionOf($db->pooled()), $first), 'a pool without the option takes none');
    same($first[0], $db->sessionOf($db->kept(2, [PDO::ATTR_CASE => PDO::CASE_UPPER, PDO::ATTR_POOL_MAX => 3])));

    foreach ([[$db->user, $db->password], ['kept_other', 'other']] as $place => $login) {
        same($first[$place], $db->sessionOf($db->kept(2, [PDO::ATTR_POOL_CREDENTIALS => fn () => $login])));
    }
    [$one, $two] = [$db->kept(), $db->kept()];
    holds($db->sessionOf($one) !== $db->sessionOf($two), 'two objects have two sessions');
    $variants[1]()->getPool()->close();
    $db->admin()->exec('drop user kept_other');
});
echo "ok\n";
?>
--EXPECT--
ok
