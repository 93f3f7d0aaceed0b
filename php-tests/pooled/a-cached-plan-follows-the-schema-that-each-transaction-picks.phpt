--TEST--
A cached plan follows the schema that each transaction picks
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$db = Database::named('pgsql');
$db->admin()->exec("set client_min_messages = warning; drop schema if exists coarse, fine cascade; drop role if exists coarse, fine;
    create role coarse; create role fine; create schema authorization coarse; create schema authorization fine;
    set role coarse; create table readings (at date, amount real, code int);
    set role fine; create table readings (at timestamp, amount numeric, code text); reset role");
$ways = [
    'set local search_path = %s', "set local schema '%s'", "select set_config('search_path', '%s', true)", 'set search_path = %s',
    // The default path begins with the schema that has the role's name.
    'set local role %s', "select set_config('role', '%s', true)", 'set local session authorization %s', 'set role %s',
    'set local search_path = %s; savepoint before; set local search_path = coarse; rollback to before',
];
$row = ['2024-05-06 07:08:09', '1234567.89', '007'];
foreach ($ways as $way) {
    $store = function (PDO $pdo, string $schema) use ($way, $row) {
        $pdo->beginTransaction();
        $pdo->exec(sprintf($way, $schema));
        same(1, outcome($pdo, 'insert into readings values (?, ?, ?)', ...$row), $way);
        $pdo->commit();
    };
    $pdo = $db->pooled(1, cache: 8);
    $store($db->plain(), 'fine');
    array_map(fn ($schema) => inTask($store, $pdo, $schema), ['coarse', 'fine', 'coarse', 'fine']);
    same([$row, $row, $row], outcome($db->admin(), 'delete from fine.readings returning *'), $way);
}
echo "ok\n";
?>
--EXPECT--
ok
