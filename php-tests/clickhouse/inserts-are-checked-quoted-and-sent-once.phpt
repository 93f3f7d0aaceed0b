--TEST--
Inserts are checked quoted and sent once
--FILE--
<?php

use Async\ClickHouse\ClickHouseException;
use Async\ClickHouse\ConnectionException;
use Async\ClickHouse\ServerException;

require __DIR__ . '/../support/init.php';

[$proxy, $client] = proxiedClickhouse();
$client->query('create database if not exists quoting');
clickhouseTable('quoting.`odd\` ?name`', '`a\`, b` UInt8, d Decimal(4, 1), t Date');
[$table, $columns] = ['quoting.odd` ?name', ['a`, b', 'd', 't']];
$count = fn () => $client->query('select count() from quoting.`odd\` ?name`')->fetchOne();
$good = [1, 1.5, '2020-01-01'];
$bad = [[256, 1, 0], [-1, 1, 0], [1.5, 1, 0], [null, 1, 0], [1, '0.25', 0], [1, 1000, 0], [1, '-', 0], [1, 1, '1969-12-31'], [1, 1, '2020-02-30'], [1, 1], 'row', ['x' => 1, 1, 1]];
foreach ($bad as $row) {
    throws(ValueError::class, fn () => $client->insert($table, $columns, [$good, $row]), 'Row 1');
}
throws(ValueError::class, fn () => $client->insert($table, ['nope'], [[1]]), '"nope"');
throws(ServerException::class, fn () => $client->insert('missing', ['a'], [[1]]), 'missing');
same(0, $count());

$batch = $client->insertBatch($table, $columns);
array_map($batch->append(...), [$good, [1, 'x', 0], $good]);
throws(ValueError::class, fn () => $batch->append([1]), 'Row 3');
throws(ValueError::class, $batch->flush(...), 'Row 1, column "d"');
same([2, 0, 0], [count($batch), $count(), $client->getPool()->activeCount()]);
$batch->flush();
same([0, 2], [count($batch), $count()]);

$batch->append($good);
$proxy->loseReplyTo('INSERT');
throws(ConnectionException::class, $batch->flush(...), 'The outcome of the insert is unknown');
$batch->flush();
eventually(fn () => $count() === 3);
$batch->append($good);
throws(ClickHouseException::class, function () use (&$batch) {
    $batch = null;
}, '1 unflushed rows');
echo "ok\n";
?>
--EXPECT--
ok
