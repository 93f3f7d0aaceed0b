--TEST--
An error of the client library does not uncover the warnings of another task
--FILE--
<?php

use function Async\await;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

Database::each('mysql', function (Database $db) {
    $pdo = $db->pooled(1, [PDO::MYSQL_ATTR_USE_BUFFERED_QUERY => false]);
    await(spawn(fn () => $pdo->query("select cast('theirs' as signed)")->fetchAll()));
    $rows = $pdo->query('select 1');
    throws(PDOException::class, fn () => $pdo->query('select 2'), '2014');
    $rows->fetchAll();
    same([], $pdo->query('show warnings')->fetchAll());
});
echo "ok\n";
?>
--EXPECT--
ok
