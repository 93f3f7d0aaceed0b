--TEST--
Driver methods work
--FILE--
<?php

use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

$pdo = Database::named('sqlite')->pooled(3);
driverCall($pdo, 'sqliteCreateFunction', 'slow_double', function ($number) use ($pdo) {
    delay(0.01);
    return $number * scalar($pdo, 'select 2');
});
driverCall($pdo, 'sqliteCreateAggregate', 'product', fn ($all, $row, $value) => ($all ?? 1) * $value, fn ($all) => $all);
driverCall($pdo, 'sqliteCreateCollation', 'reverse', fn ($one, $other) => $other <=> $one);
$sql = "select slow_double(product(column1)), 'a' > 'b' collate reverse from (values (2), (3))";
same(array_fill(0, 3, [12, 1]), concurrently(3, fn () => $pdo->query($sql)->fetch(PDO::FETCH_NUM)));
same(3, count($pdo->getPool()));

Database::each('pgsql', function (Database $db) {
    $db->table('copied');
    $pdo = $db->pooled(2);
    same(true, driverCall($pdo, 'pgsqlCopyFromArray', 'copied', ["1\t10", "2\t20"]));
    same(["1\t10\n", "2\t20\n"], driverCall($pdo, 'pgsqlCopyToArray', 'copied'));
    throws(PDOException::class, fn () => driverCall($pdo, 'pgsqlCopyToArray', 'missing'), 'missing');
    same('42P01', $pdo->errorCode());
    same($db->sessionOf($pdo), driverCall($pdo, 'pgsqlGetPid'));

    $pdo->exec('listen pooled');
    spawn(fn () => [delay(0.02), $pdo->exec("notify pooled, 'hello'")]);
    same('hello', driverCall($pdo, 'pgsqlGetNotify', PDO::FETCH_ASSOC, 5000)['payload']);

    $pdo->beginTransaction();
    fwrite(driverCall($pdo, 'pgsqlLOBOpen', $object = driverCall($pdo, 'pgsqlLOBCreate'), 'w'), 'large');
    $row = $pdo->query("select $object::oid");
    $row->bindColumn(1, $stream, PDO::PARAM_LOB);
    same([true, 'large'], [$row->fetch(PDO::FETCH_BOUND), stream_get_contents($stream)]);
    $pdo->rollBack();
    same(false, is_resource($stream));
});
echo "ok\n";
?>
--EXPECT--
ok
