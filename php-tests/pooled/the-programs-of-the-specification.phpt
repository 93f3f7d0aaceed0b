--TEST--
The programs of the specification
--FILE--
<?php

use Async\Pool;

use function Async\async;
use function Async\await;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

// The specification's programs use MySQL and leave their tasks to finish with the script. Here a scope waits for them.
Database::servers(function (Database $db) {
    $db->table('orders', "user_id int, status varchar(20) default 'pending'");
    $db->table('order_log', 'order_id int, action varchar(20)');
    $pdo = $db->plain([PDO::ATTR_ERRMODE => PDO::ERRMODE_EXCEPTION, PDO::ATTR_POOL_ENABLED => true, PDO::ATTR_POOL_MIN => 2, PDO::ATTR_POOL_MAX => 5, PDO::ATTR_POOL_HEALTHCHECK_INTERVAL => 30]);
    same([Pool::class, 2, null], [get_class($pdo->getPool()), count($pdo->getPool()), $db->plain()->getPool()]);

    concurrently(10, fn ($i) => [$pdo->beginTransaction(), $pdo->exec("INSERT INTO orders (user_id) VALUES ($i)"), $pdo->commit()]);
    async(fn () => spawn(fn () => [$pdo->beginTransaction(), $pdo->exec('DELETE FROM orders WHERE id = 1')]));
    same(range(0, 9), $db->column('select user_id from orders order by 1'));

    $sessions = concurrently(2, fn () => array_unique([$db->sessionOf($pdo), $db->sessionOf($pdo), $db->sessionOf($pdo)]));
    holds(count($sessions[0]) === 1 && count($sessions[1]) === 1 && $sessions[0] !== $sessions[1], 'a connection each');

    $process = function (int $id) use ($pdo) {
        $pdo->beginTransaction();
        $stmt = $pdo->prepare('SELECT * FROM orders WHERE id = ? FOR UPDATE');
        $stmt->execute([$id]);
        if ($stmt->fetch()['status'] === 'pending') {
            $pdo->exec("UPDATE orders SET status = 'processing' WHERE id = $id");
            $pdo->exec("INSERT INTO order_log (order_id, action) VALUES ($id, 'started')");
        }
        $pdo->commit();
        return $id;
    };
    same(range(1, 10), array_map(await(...), array_map(fn ($id) => spawn($process, $id), range(1, 10))));
    same([range(1, 10), 5], [$db->column('select order_id from order_log order by 1'), $pdo->getPool()->stats()['created']]);

    $cached = $db->pooled(10, cache: 64);
    await(spawn(function () use ($cached) {
        for ($i = 0; $i < 1000; $i++) {
            $stmt = $cached->prepare('SELECT id FROM orders WHERE id = ?');
            $stmt->execute([$i]);
            // PHP 8.2's JIT miscompiles two comparisons here, also without this extension.
            same(in_array($i, range(1, 10)) ? $i : false, $stmt->fetchColumn());
        }
    }));
    same(['hits' => 999, 'misses' => 1, 'evictions' => 0], $cached->getPool()->metrics()['statementCache']);

    $refused = new PDO($db->dsn, $db->user, 'wrong_password', [PDO::ATTR_POOL_ENABLED => true, PDO::ATTR_POOL_MIN => 0]);
    await(spawn(fn () => throws(PDOException::class, fn () => $refused->query('SELECT 1'), 'password')));
});
echo "ok\n";
?>
--EXPECT--
ok
