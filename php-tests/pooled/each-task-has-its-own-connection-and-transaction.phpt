--TEST--
Each task has its own connection and transaction
--FILE--
<?php

use function Async\delay;

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    $db->table('orders');
    $pdo = $db->pooled(5);
    $sessions = within(2, fn () => concurrently(10, function ($number) use ($pdo, $db) {
        $pdo->beginTransaction();
        $session = $db->sessionOf($pdo);
        $pdo->exec("insert into orders (v) values ($number)");
        $pdo->query($db->sleep(0.2));
        delay(0.01);
        same([$session, true], [$db->sessionOf($pdo), $pdo->inTransaction()]);
        $number % 2 ? $pdo->commit() : $pdo->rollBack();
        return $session;
    }));
    same([5, [1, 3, 5, 7, 9], '5 0 0 5 0'], [count(array_unique($sessions)), $db->column('select v from orders order by v'), stats($pdo->getPool())]);

    $pdo->exec('begin');
    $pdo->exec('delete from orders');
    same([false, 5], Async\request(fn () => [$pdo->inTransaction(), scalar($pdo, 'select count(*) from orders')]));
    same(true, $pdo->inTransaction());
});
echo "ok\n";
?>
--EXPECT--
ok
