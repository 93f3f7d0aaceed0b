--TEST--
The tasks of the main script write where its settings say
--FILE--
<?php

use function Async\mapConcurrent;

require __DIR__ . '/sessions.inc';

Database::servers(function (Database $db) {
    schema($db, 'main_north', 'create table main_north.main_orders (v int)');
    $db->table('main_orders');
    foreach ([$db->pooled(2), $db->pooled(2, cache: 8), $db->plain()] as $pdo) {
        $write = fn (int ...$values) => mapConcurrent($values, fn (int $value) => add($pdo, 'main_orders', $value), 3);
        $write(1, 2, 3);
        $pdo->exec($db->pick('set search_path = main_north', 'use main_north'));
        $write(4, 5, 6);
        same([[1, 2, 3], [4, 5, 6]], [valuesIn($db->admin(), 'main_orders'), valuesIn($db->admin(), 'main_north.main_orders')]);
        array_map($db->admin()->exec(...), ['delete from main_orders', 'delete from main_north.main_orders']);
    }
});
Database::each('sqlite', function (Database $db) {
    foreach ([$db->pooled(2), (new Database('sqlite', 'sqlite:file:/inherited?vfs=memdb'))->pooled(2)] as $pdo) {
        $pdo->exec('pragma foreign_keys = on');
        $pdo->exec('create table users (id integer primary key); create table posts (v references users)');
        concurrently(3, fn () => throws(PDOException::class, fn () => add($pdo, 'posts', 404), 'FOREIGN KEY'));
        same([], valuesIn($pdo, 'posts'));
    }
});
echo "ok\n";
?>
--EXPECT--
ok
