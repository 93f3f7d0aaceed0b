--TEST--
A turn lasts through a transaction or an unbuffered result
--FILE--
<?php

use Async\DeadlockException;
use Async\TimeoutException;

use function Async\await;
use function Async\delay;
use function Async\spawn;
use function Async\timeout;

require __DIR__ . '/../support/init.php';

Database::all(function (Database $db) {
    $db->table('kept');
    $pdo = $db->plain();
    // This began before there were tasks.
    $pdo->beginTransaction();
    $pdo->exec('insert into kept (v) values (1)');
    $other = Async\daemon(fn () => scalar($pdo, 'select count(*) from kept'));
    delay(0.02);
    same(false, $other->isDone());
    $pdo->rollBack();
    same(0, await($other));

    await(spawn(fn () => [$pdo->beginTransaction(), $pdo->exec('insert into kept (v) values (2)')]));
    throws(TimeoutException::class, fn () => timeout(slack(0.05), fn () => [$pdo->beginTransaction(), $pdo->exec('insert into kept (v) values (3)'), delay(20)]));
    same([false, 0], [$pdo->inTransaction(), scalar($pdo, 'select count(*) from kept')]);

    $pdo->beginTransaction();
    throws(DeadlockException::class, fn () => Async\request(fn () => $pdo->query('select 1')), 'its turn on a PDO connection, which task #0 is using');
});
Database::each('mysql', function (Database $db) {
    $pdo = $db->plain([PDO::MYSQL_ATTR_USE_BUFFERED_QUERY => false]);
    same([6, 6, 6], concurrently(3, function () use ($pdo, $db) {
        $sum = 0;
        foreach ($pdo->query($db->series(3)) as [$n]) {
            delay(0.002);
            $sum += $n;
        }
        return $sum;
    }));
});
echo "ok\n";
?>
--EXPECT--
ok
