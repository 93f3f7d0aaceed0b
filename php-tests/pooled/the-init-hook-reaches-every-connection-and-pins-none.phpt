--TEST--
The init hook reaches every connection and pins none
--FILE--
<?php

use function Async\delay;

require __DIR__ . '/../support/init.php';

Database::all(function (Database $db) {
    [$set, $get] = $db->pick(["set time zone 'Asia/Tokyo'", "select current_setting('timezone') = 'Asia/Tokyo'"], ["set time_zone = '+09:00'", "select @@time_zone = '+09:00'"], ['pragma foreign_keys = on', 'pragma foreign_keys']);
    $pdo = $db->pooled(2, [PDO::ATTR_POOL_INIT => fn (PDO $connection) => $connection->exec($set)]);
    same([true, true, true, true], concurrently(4, fn () => [$pdo->exec('create temporary table dirt (v int)'), delay(0.005), (bool) scalar($pdo, $get)][2]));
    same([true, '2 0 0 2 0'], [(bool) scalar($pdo, $get), stats($pdo->getPool())]);

    $pdo->getPool()->with(fn (PDO $plain) => [same(null, $plain->getPool()), $plain->exec('create temporary table dirt (v int)')]);
    throws(PDOException::class, fn () => $pdo->query('select * from dirt'));
});
echo "ok\n";
?>
--EXPECT--
ok
