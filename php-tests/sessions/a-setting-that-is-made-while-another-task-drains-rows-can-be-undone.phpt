--TEST--
A setting that is made while another task drains the connection's rows can be undone
--FILE--
<?php

use function Async\{await, delay, spawn};

require __DIR__ . '/../support/init.php';

Database::each('mysql', function (Database $db) {
    $buffered = constant(class_exists('Pdo\Mysql') ? 'Pdo\Mysql::ATTR_USE_BUFFERED_QUERY' : 'PDO::MYSQL_ATTR_USE_BUFFERED_QUERY');
    $pdo = $db->pooled(1, [$buffered => false]);
    $read = fn () => $pdo->query('select @token')->fetchAll(PDO::FETCH_COLUMN);
    // A reset would start this count anew.
    $selects = fn () => (int) $pdo->query("show session status like 'Com_select'")->fetchAll(PDO::FETCH_COLUMN, 1)[0];
    $before = inTask(fn () => [array_map($read, range(1, 20)), $selects()][1]);
    $own = inTask(function () use ($db, $pdo, $read) {
        $rows = $pdo->query("select repeat('x', 100000), sleep(" . slack(0.02) . ") from ({$db->series(10)}) numbers");
        $closing = spawn($rows->closeCursor(...));
        delay(slack(0.02));
        $pdo->exec("set @token = 'own'");
        await($closing);
        return $read();
    });
    same([['own'], [null]], [$own, inTask($read)]);
    holds(inTask($selects) > $before, 'the setting was undone without a reset');
});
echo "ok\n";
?>
--EXPECT--
ok
