--TEST--
A reader whose rows a rollback drains gets an exception
--FILE--
<?php

use function Async\await;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

Database::each('mysql', function (Database $db) {
    // Each row fills the server's buffer, so they arrive one by one.
    $sql = "select repeat('x', 40000), sleep(0.05) from ({$db->series(8)}) s";
    $pdo = $db->pooled(2, [PDO::MYSQL_ATTR_USE_BUFFERED_QUERY => false]);
    foreach ([fn ($rows) => $rows->fetchAll(), fn ($rows) => $rows->fetch(), iterator_to_array(...)] as $read) {
        foreach ([false, true] as $isOver) {
            $rows = null;
            $owner = spawn(function () use ($pdo, $sql, &$rows) {
                $pdo->beginTransaction();
                $rows = $pdo->query($sql);
            });
            eventually(function () use (&$rows) {
                return $rows !== null;
            });
            $isOver && await($owner);
            throws(PDOException::class, fn () => $read($rows), 'session is gone');
            await($owner);
        }
    }
});
echo "ok\n";
?>
--EXPECT--
ok
