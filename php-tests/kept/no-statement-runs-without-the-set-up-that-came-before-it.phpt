--TEST--
No statement runs without the set-up that came before it
--CGI--
--FILE--
<?php

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    $db->table('kept_rows');
    $setUp = $db->pick('set role kept_role', 'use kept_shop');
    [$create, $drop] = $db->pick(['create role kept_role superuser', 'drop role kept_role'], ['create schema kept_shop', 'drop schema kept_shop']);
    $table = $db->pick('kept_rows', scalar($db->admin(), $db->pick('select 1', 'select database()')) . '.kept_rows');
    $insert = "insert into $table (v) values (1)";
    $writes = [fn (PDO $pdo) => $pdo->exec($insert), fn (PDO $pdo) => $pdo->query($insert), fn (PDO $pdo) => $pdo->beginTransaction() && $pdo->exec($insert)];
    foreach ([$db->plainKept(...), $db->kept(...)] as $connect) {
        foreach ($writes as $write) {
            $db->admin()->exec($create);
            // MySQL's first reset ends only in the next request.
            array_map(fn () => $connect()->exec($setUp), [1, 2]);
            $pdo = $connect();
            scalar($pdo, 'select 1');
            $db->admin()->exec($drop);
            same(0, $pdo->exec($setUp));
            throws(PDOException::class, fn () => $write($pdo), $db->pick('kept_role', 'kept_shop'));
            throws(PDOException::class, fn () => $pdo->exec($insert));
            $pdo = null;
            throws(PDOException::class, fn () => $connect()->exec($setUp), $db->pick('kept_role', 'kept_shop'));
        }
    }
    same([0], $db->column('select count(*) from kept_rows'));

    // These are never postponed: they change how the client quotes, reach beyond the session, or depend on when they run.
    $others = $db->pick(
        ['set standard_conforming_strings = off', "set names 'SJIS'", "select set_config('application_name', now()::text, false)"],
        ["set sql_mode = 'NO_BACKSLASH_ESCAPES'", 'set names sjis', 'set @a = 1, global max_error_count = 64', 'set @a = now()', 'set autocommit = 1']
    );
    [$proxy, $proxied] = $db->proxied();
    foreach ([...$others, ...$others] as $sql) {
        $pdo = $proxied->plainKept();
        same(1, $proxy->tripsOf(fn () => $pdo->exec($sql)), $sql);
        $pdo = null;
    }

    // A task inherits what has been postponed.
    [$zone, $show] = $db->pick(["set time zone 'Asia/Tokyo'", "select current_setting('timezone')"], ["set time_zone = '+09:00'", 'select @@time_zone']);
    $all = [$db->plainKept(), $db->kept()];
    array_map(fn (PDO $pdo) => $pdo->exec($zone), $all);
    $all = null;
    $all = [$db->plainKept(), $db->kept()];
    array_map(fn (PDO $pdo) => $pdo->exec($zone), $all);
    $seen[] = [$all, $show, $db->pick('Asia/Tokyo', '+09:00')];
    $GLOBALS['later'] = [...$GLOBALS['later'] ?? [], ...$seen];
});
foreach ($later as [$all, $show, $expected]) {
    same(array_fill(0, 2, [$expected, $expected]), array_map(fn (PDO $pdo) => concurrently(2, fn () => scalar($pdo, $show)), $all));
}
echo "ok\n";
?>
--EXPECT--
ok
