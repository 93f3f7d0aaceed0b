--TEST--
A plan that outlives a reset keeps nothing of the session that made it
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$db = Database::named('pgsql');
$db->table('shadowed', 'v text');
$db->admin()->exec('drop schema if exists shadow cascade; create schema shadow; create table shadow.shadowed (v int)');
$store = fn (PDO $pdo) => outcome($pdo, 'insert into shadowed (v) values (?) returning v::text', '007');
foreach (['create temp table shadowed (v int)', 'set search_path = shadow'] as $change) {
    $pdo = $db->pooled(1, cache: 8);
    foreach ([1, 2] as $round) {
        same([['7']], inTask(fn () => [$pdo->exec($change), $store($pdo)][1]), $change);
        same([['007']], inTask($store, $pdo), "after $change");
    }
}
echo "ok\n";
?>
--EXPECT--
ok
