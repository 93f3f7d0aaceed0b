--TEST--
Unread rows do not pin the connection that their next execution waits for
--FILE--
<?php

use function Async\await;
use function Async\delay;
use function Async\suspend;
use function Async\timeout;

require __DIR__ . '/../support/init.php';

Database::all(function (Database $db) {
    $unbuffered = fn () => [constant(class_exists('Pdo\Mysql') ? 'Pdo\Mysql::ATTR_USE_BUFFERED_QUERY' : 'PDO::MYSQL_ATTR_USE_BUFFERED_QUERY') => false];
    $pdo = $db->pooled(1, $db->driver === 'mysql' ? $unbuffered() : []);
    $statement = $pdo->prepare('select ? + 0 union all select 0', $db->pick([PDO::ATTR_CURSOR => PDO::CURSOR_SCROLL], [], []));
    $pdo->beginTransaction();
    $holder = Async\daemon(fn () => [$pdo->beginTransaction(), delay(slack(0.05)), $pdo->commit()]);
    $first = Async\daemon(fn () => $statement->execute());
    eventually(fn () => $pdo->getPool()->stats()['waiting'] === 2);

    // Having just bound a value, the main script may execute although the first task is waiting to. It gets the connection after that one.
    $statement->bindValue(1, 7, PDO::PARAM_INT);
    $pdo->commit();
    suspend();
    timeout(slack(2), fn () => $statement->execute());
    same([7, 0], array_map('intval', $statement->fetchAll(PDO::FETCH_COLUMN)));
    same([true, true], [await($first), await($holder)[2]]);
});
echo "ok\n";
?>
--EXPECT--
ok
