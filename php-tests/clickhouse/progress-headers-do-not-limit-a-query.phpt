--TEST--
Progress headers do not limit a query
--FILE--
<?php

use Async\ClickHouse\ServerException;

require __DIR__ . '/../support/init.php';

$client = clickhouse(['settings' => ['send_progress_in_http_headers' => 1, 'http_headers_progress_interval_ms' => 1, 'interactive_delay' => 1000, 'max_block_size' => 1]]);
$slow = 'from numbers(300) where not sleepEachRow(0.003)';
$text = "\r\nX-ClickHouse-Progress: a value\r\n\r\n";
same(['n' => 300, 'text' => $text], $client->query("select count() n, {text:String} text $slow", ['text' => $text])->fetch());
clickhouseTable('progressed', 'n UInt64');
same(300, $client->query("insert into progressed select number $slow")->summary()['written_rows']);
throws(ServerException::class, fn () => $client->query("select sum(throwIf(number = 299, 'late')) $slow")->fetchAll(), 'late');
same([300, 1], [$client->query('select count() from progressed')->fetchOne(), $client->getPool()->count()]);
echo "ok\n";
?>
--EXPECT--
ok
