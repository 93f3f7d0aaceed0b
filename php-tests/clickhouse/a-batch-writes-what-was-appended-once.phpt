--TEST--
A batch writes what was appended once
--FILE--
<?php

use Async\ClickHouse\ClickHouseException;
use Async\ClickHouse\ServerException;

use function Async\await;
use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

$client = clickhouse();
$count = fn ($table) => $client->query("select count() from $table")->fetchOne();

// What the script changes after append() stays out.
clickhouseTable('copied', 'd Date, a Array(Int32)');
$batch = $client->insertBatch('copied', ['d', 'a']);
for ([$day, $number] = [new DateTime('2024-01-01 UTC'), 0]; $number < 2; $number++, $day->modify('+1 day')) {
    $batch->append([$day, [&$number]]);
}
$endless = [&$endless];
throws(ValueError::class, fn () => $batch->append([$day, $endless]), 'nest');
$endless = null;
$batch->flush();
same([['d' => '2024-01-01', 'a' => [0]], ['d' => '2024-01-02', 'a' => [1]]], $client->query('select toString(d) d, a from copied order by d')->fetchAll());

// A flush returns only when the rows are written, whichever task carries them.
clickhouseTable('flushed', 'n Int32');
$batch = $client->insertBatch('flushed', ['n']);
$batch->append([1]);
$first = spawn($batch->flush(...));
suspend();
spawn($first->cancel(...));
$batch->flush();
same([0, 1], [count($batch), $count('flushed')]);
$batch->append(['no number']);
$first = spawn($batch->flush(...));
suspend();
throws(ClickHouseException::class, $batch->flush(...), "Another task's flush()");
throws(ValueError::class, fn () => await($first));

// A view fails when the table has the rows already.
$client->query('drop view if exists failing');
$client->query('create or replace table viewed (n Int32) engine = MergeTree order by n');
$client->query('create materialized view failing to flushed as select n + throwIf(n = 2) n from viewed');
$batch = $client->insertBatch('viewed', ['n']);
$batch->append([2]);
throws(ServerException::class, $batch->flush(...));
$batch->flush();
holds($count('viewed') <= 1);
echo "ok\n";
?>
--EXPECT--
ok
