--TEST--
A task in a transaction does not wait for a reader that needs its connection
--FILE--
<?php

use function Async\await;
use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

Database::each('sqlite', function (Database $db) {
    $pdo = $db->plain();
    $rows = $pdo->prepare($db->series(3));
    $reader = spawn(fn () => $rows->execute() ? $rows->fetchAll(PDO::FETCH_FUNC, fn ($n) => [delay(0.01), $n][1]) : null);
    delay(0.001);
    $pdo->beginTransaction();
    throws(PDOException::class, $rows->execute(...), 'Another task has not finished reading');
    $pdo->commit();
    same([1, 2, 3], await($reader));
});
echo "ok\n";
?>
--EXPECT--
ok
