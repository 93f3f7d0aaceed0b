--TEST--
Tasks take turns on a plain connection
--FILE--
<?php

use function Async\delay;

require __DIR__ . '/../support/init.php';

Database::all(function (Database $db) {
    $db->table('turns');
    $pdo = $db->plain();
    $pdo->query('select 1');
    $ids = concurrently(20, function ($number) use ($pdo) {
        same($number, (int) scalar($pdo, "select $number"));
        if ($number % 2) {
            same(false, $pdo->inTransaction());
            $pdo->beginTransaction();
            $pdo->exec("insert into turns (v) values (-$number)");
            delay(0.002);
            $pdo->rollBack();
        }
        $pdo->exec("insert into turns (v) values ($number)");
        throws(PDOException::class, fn () => $pdo->exec("select missing_$number"));
        delay(0.01);
        holds(str_contains($pdo->errorInfo()[2], "missing_$number"), 'its own error');
        $pdo->exec('insert into turns (v) values (' . $number + 100 . ')');
        delay(0.01);
        return (int) $pdo->lastInsertId();
    });
    same($db->column('select id from turns where v >= 100 order by v'), $ids);
    same([0], $db->column('select count(*) from turns where v < 0'));
    same('00000', $pdo->errorCode());
});
echo "ok\n";
?>
--EXPECT--
ok
