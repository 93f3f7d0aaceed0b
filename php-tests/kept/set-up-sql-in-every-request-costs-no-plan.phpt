--TEST--
Set-up SQL in every request costs no plan, and none of it reaches the next request
--FILE--
<?php

use function Async\delay;

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    $db->table('kept_rows');
    $db->admin()->exec('create schema if not exists kept_shop');
    $db->table('kept_shop.kept_rows');
    $db->admin()->exec('insert into kept_rows (v) values (1); insert into kept_shop.kept_rows (v) values (2)');
    $check = 'create table if not exists kept_rows (id int)';
    $scripts = $db->pick(
        [["SET NAMES 'UTF8'", $check], ['set search_path = kept_shop, public', "set time zone 'Asia/Tokyo'"], []],
        [['SET NAMES utf8mb4', "set sql_mode = concat(@@sql_mode, ',PIPES_AS_CONCAT')", $check], ['use kept_shop', "set names 'latin1'", 'set @shop = 2'], []]
    );
    $sql = $db->pick("select v, timestamptz '2024-01-01' from kept_rows where id = ?", "select v, '1' || '0', collation('a'), @shop from kept_rows where id = ?");
    $prepares = fn (PDO $pdo) => $db->driver === 'mysql'
        ? (int) $pdo->query("show session status like 'Com_stmt_prepare'")->fetchColumn(1)
        : -runsOfKeptPlan($pdo, $sql);
    $play = fn (PDO $pdo, array $script) => [array_map($pdo->exec(...), $script), outcome($pdo, $sql, 1)][1];
    [$proxy, $proxied] = $db->proxied();
    for ($round = 0; $round < 7; $round++) {
        foreach ($scripts as $script) {
            $expected = $play($db->plain([PDO::ATTR_EMULATE_PREPARES => false]), $script);
            $before = $prepares($proxied->kept(1));
            delay(slack(0.02));
            $pdo = $proxied->kept(1);
            $trips = $proxy->tripsOf(fn () => same($expected, $play($pdo, $script)));
            $pdo = null;
            $round < 5 || same([in_array($check, $script) ? 2 : 1, $before + $db->pick(-1, 0)], [$trips, $prepares($proxied->kept(1))], implode('; ', $script));
        }
    }
    same(1, $proxy->counts()['connections']);
    $db->admin()->exec($db->pick('drop schema kept_shop cascade', 'drop schema kept_shop'));
});

// After a reset, a statement is prepared again in the round trip of its execution, and then stays.
Database::each('mysql', function (Database $db) {
    [$proxy, $proxied] = $db->proxied();
    $read = fn (PDO $pdo) => same([[1]], outcome($pdo, 'select v from kept_rows where id = ?', 1));
    $prepares = fn (PDO $pdo) => $pdo->query("show session status like 'Com_stmt_prepare'")->fetchColumn(1);
    for ($round = 0; $round < 4; $round++) {
        $pdo = $proxied->kept(1);
        $trips = $proxy->tripsOf(fn () => $read($pdo));
        $round < 2 || same(1, $trips);
        same($prepares($pdo), [$read($pdo), $prepares($pdo)][1]);
        $pdo->exec('create temporary table kept_temp (v int)');
        $pdo = null;
        delay(slack(0.05));
    }
    $db->admin()->exec('drop table kept_rows');
    same('error 42S02', outcome($proxied->kept(1), 'select v from kept_rows where id = ?', 1));
});
echo "ok\n";
?>
--EXPECT--
ok
