--TEST--
A task whose rows another has replaced does not keep the connection
--FILE--
<?php

use function Async\await;
use function Async\spawn;
use function Async\timeout;

require __DIR__ . '/../support/init.php';

// Unbuffered rows keep a MySQL connection for their task, and the rows of a write keep an SQLite one.
Database::each('mysql sqlite', function (Database $db) {
    $unbuffered = fn () => [constant(class_exists('Pdo\Mysql') ? 'Pdo\Mysql::ATTR_USE_BUFFERED_QUERY' : 'PDO::MYSQL_ATTR_USE_BUFFERED_QUERY') => false];
    $pool = $db->pool(1, $options = $db->driver === 'mysql' ? $unbuffered() : []);
    foreach ([$db->plain($options), $pool->acquire()] as $pdo) {
        $pdo->exec('create temporary table replaced (v int)');
        $statement = $pdo->prepare($db->pick(null, 'select ? + 0 union all select 0', 'insert into replaced values (?), (0) returning v'));
        $read = fn (int $value) => $statement->execute([$value]) ? array_map('intval', $statement->fetchAll(PDO::FETCH_COLUMN)) : null;
        $first = spawn(function () use ($pdo, $statement, $read) {
            $statement->execute([1]);
            $bystander = spawn(fn () => $pdo->beginTransaction() && $pdo->rollBack());
            $rows = timeout(slack(2), fn () => await(spawn($read, 2)));
            throws(PDOException::class, fn () => $statement->fetch(), 'Another task has executed this statement');
            return [$rows, await($bystander)];
        });
        same([[2, 0], true], await($first));
        same([3, 0], $read(3));
        same($db->pick(null, 0, 6), (int) scalar($pdo, 'select count(*) from replaced'));
    }
});
echo "ok\n";
?>
--EXPECT--
ok
