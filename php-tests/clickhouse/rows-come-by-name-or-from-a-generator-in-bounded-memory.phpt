--TEST--
Rows come by name or from a generator, in bounded memory
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$client = clickhouse(['pool' => ['max' => 1]]);
clickhouseTable('places', 'id UInt32, at Tuple(lat Float64, lon Float64)');
$client->insert('places', ['id', 'at'], [['at' => ['lon' => 2.35, 'lat' => 48.85], 'id' => 1], [2, [48.85, 2.35]]]);
same([['lat' => 48.85, 'lon' => 2.35]], $client->query('select distinct at.lat lat, at.lon lon from places')->fetchAll());
throws(ValueError::class, fn () => $client->insert('places', ['id', 'at'], [['id' => 1, 'ta' => [1, 2]]]), 'without "at"');
throws(ValueError::class, fn () => $client->insert('places', ['id'], [['id' => 1, 'at' => [1, 2]]]), 'Row 0');
throws(ValueError::class, fn () => $client->insert('places', ['at'], [[['lat' => 1, 'long' => 2]]]), 'column "at"');
throws(TypeError::class, fn () => $client->insert('places', ['id'], 1), '($rows)');

$client->query('create or replace table streamed (n UInt32, text String) engine = MergeTree order by n');
$total = fn () => $client->query('select count() from streamed')->fetchOne();
$resident = fn () => (int) explode('RssAnon:', file_get_contents('/proc/self/status'))[1];
$rows = function (int $count, ?Closure $then = null) {
    for ($n = 0; $n < $count; $n++) {
        yield ['text' => str_repeat('x', 4000), 'n' => $n];
    }
    $then && yield $then();
};
$count = slack(1) > 1 ? 2000 : 25_000;
$before = $resident();
// The generator may use the client, whose only connection is free meanwhile.
$client->insert('streamed', ['n', 'text'], $rows($count, fn () => [$total(), (string) ($resident() - $before)]));
holds(slack(1) > 1 || $client->query("select toInt32(text) from streamed where text not like 'x%'")->fetchOne() < 30_000, 'KiB taken for 100 MB');
clickhouse(['compression' => true])->insert('streamed', ['n', 'text'], $rows(2000));
same($count + 2001, $total());

// Nothing is sent before the last row has been checked.
throws(ValueError::class, fn () => $client->insert('streamed', ['n', 'text'], $rows(2000, fn () => [-1, ''])), 'Row 2000, column "n"');
throws(LogicException::class, fn () => $client->insert('streamed', ['n', 'text'], $rows(2000, fn () => throw new LogicException())));
$client->insert('streamed', ['n', 'text'], $rows(0));
same($count + 2001, $total());
echo "ok\n";
?>
--EXPECT--
ok
