--TEST--
keep_pdo leaves a PDO plain in all that its script can see
--CGI--
--FILE--
<?php

require __DIR__ . '/plain.inc';

Database::servers(function (Database $db) {
    $db->table('kept_rows');
    sameWithTheSetting(function () use ($db) {
        $views = [viewOf($db->plain()), viewOf($db->plain(CHANGES)), viewOf($db->plain()), viewOf($db->plain([PDO::ATTR_PERSISTENT => false]))];
        $pdo = $db->plain();
        array_map($pdo->setAttribute(...), array_keys(CHANGES), CHANGES);
        $pdo->exec('insert into kept_rows (v) values (1)');
        same(false, $pdo->query('select nonsense'));
        $views[] = $pdo->errorInfo();
        $pdo->setAttribute(PDO::ATTR_STATEMENT_CLASS, [OwnStatement::class, [$pdo]]);
        same($pdo, $pdo->query('select 1')->pdo);
        $pdo = null;
        gc_collect_cycles();
        return [$views, viewOf($db->plain()), viewOf(new PDO(dsn: $db->dsn, password: $db->password, username: $db->user))];
    });
    same($db->sessionOf($db->plainKept(CHANGES)), $db->sessionOf($db->plainKept()), 'those attributes are no part of the key');

    // The constructor throws as ever.
    $closed = $db->onPort(freePort());
    sameWithTheSetting(fn () => array_map(failureOf(...), [
        fn () => new PDO($db->dsn, $db->user, 'wrong'), fn () => $closed->plain(), fn () => $db->plain([PDO::ATTR_CASE => 99]),
        fn () => new PDO($db->dsn, []), fn () => new PDO(),
    ]));

    // Two objects have a session each, and one that goes has rolled back by then.
    [$one, $other] = [$db->plainKept(), $db->plainKept()];
    $one->beginTransaction();
    $one->exec('update kept_rows set v = 2');
    same([0], $other->query('select count(*) from kept_rows where v = 2')->fetchAll(PDO::FETCH_COLUMN));
    $one = null;
    same(1, scalar($other, 'select v from kept_rows limit 1 for update nowait'));
});

Database::each('pgsql', function (Database $db) {
    sameWithTheSetting(function () use ($db) {
        $pdo = new class ($db->dsn, $db->user, $db->password) extends PDO {
        };
        $pdo->exec('create temporary table copied (v int); listen kept_channel');
        $pdo->beginTransaction();
        fwrite(driverCall($pdo, 'pgsqlLOBOpen', $id = driverCall($pdo, 'pgsqlLOBCreate'), 'w'), 'large');
        $seen = [stream_get_contents(driverCall($pdo, 'pgsqlLOBOpen', $id, 'r')), driverCall($pdo, 'pgsqlCopyFromArray', 'copied', ['7'])];
        $pdo->rollBack();
        $seen = [...$seen, driverCall($pdo, 'pgsqlCopyToArray', 'copied'), driverCall($pdo, 'pgsqlGetNotify'), $pdo->exec('notify kept_channel')];
        $pdo = null;
        return [$seen, failureOf(fn () => driverCall($db->plain(), 'pgsqlGetNotify', 99))];
    });

    // A reset leaves a custom setting as ''.
    $read = fn (PDO $pdo) => [scalar($pdo, "select current_setting('kept.tenant', true)"), $db->sessionOf($pdo)];
    $set = function (string $tenant) use ($db, $read) {
        outcome($pdo = $db->plainKept(), "select set_config('kept.tenant', ?, false)", $tenant);
        return $read($pdo);
    };
    same([['a', $session = $set('a')[1]], ['b', $session]], [$set('a'), $set('b')]);
    same(null, $read($db->plainKept())[0]);
    same($read($db->plainKept()), $read($db->plainKept()));
    for ($round = 0; $round < 3; $round++) {
        ($pdo = $db->plainKept())->exec("set kept.tenant = 'c'");
        same('c', $read($pdo)[0]);
        $pdo = null;
        same([null, driverCall($pdo = $db->plainKept(), 'pgsqlGetPid')], $read($pdo));
        $pdo = null;
    }
});

// Later results block the connection, and any statement can go on to them.
Database::each('mysql', fn (Database $db) => sameWithTheSetting(function () use ($db) {
    $earlier = ($pdo = $db->plain())->query('select 1');
    $several = $pdo->query('set @a = 1; set @b = 2');
    return [failureOf(fn () => $pdo->query('select 2')), $earlier->nextRowset(), scalar($pdo, 'select @b')];
}));

if (PHP_VERSION_ID >= 80400) {
    Database::servers(function (Database $db) {
        sameWithTheSetting(function () use ($db) {
            $wrong = $db->pick(Pdo\Sqlite::class, Pdo\Pgsql::class);
            $pdo = PDO::connect($db->dsn, $db->user, $db->password);
            $seen = [$pdo::class, scalar($pdo, 'select 1'), $pdo->getAttribute(PDO::ATTR_PERSISTENT), $pdo = null];
            return [$seen, failureOf(fn () => $wrong::connect($db->dsn, $db->user, $db->password)), failureOf(fn () => PDO::connect($db->dsn, $db->user, 'wrong'))];
        });
        ini_set('async_pool.keep_pdo', 1);
        same(...array_map(fn () => $db->sessionOf(PDO::connect($db->dsn, $db->user, $db->password)), [1, 2]));
        ini_set('async_pool.keep_pdo', 0);
    });
}

Database::servers(function (Database $db) {
    foreach ([[PDO::ATTR_POOL_ENABLED => false], [PDO::ATTR_POOL_ENABLED => true]] as $options) {
        holds($db->sessionOf($db->plainKept($options)) !== $db->sessionOf($db->plainKept($options)), 'it is left alone');
    }
    same(true, $db->plainKept([PDO::ATTR_PERSISTENT => true])->getAttribute(PDO::ATTR_PERSISTENT));
    ini_set('async_pool.keep_pdo', 1);
    holds($db->pool()->with($db->sessionOf(...)) !== $db->pool()->with($db->sessionOf(...)), 'so is a pool');
    ini_set('async_pool.keep_pdo', 0);
});
echo "ok\n";
?>
--EXPECT--
ok
