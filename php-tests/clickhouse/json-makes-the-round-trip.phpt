--TEST--
JSON makes the round trip
--FILE--
<?php

use Async\ClickHouse\ProtocolException;

require __DIR__ . '/../support/init.php';

$client = clickhouse();
$document = [
    'a' => ['b' => 1, 'c' => ['d' => "é\"\\\n"]], 'day' => '2024-01-01', 'flag' => true, 'list' => [1, null, 3], 'mixed' => [1, 'a', [2]],
    'objects' => [['x' => 1], ['y' => [['z' => 0.5]]]], 'time' => '2024-01-01T10:00:00Z',
];
foreach (['JSON', "JSON(max_dynamic_paths = 1, a.b UInt8, `list` Array(Nullable(Int8)), SKIP gone.away, SKIP REGEXP 'x,y')"] as $type) {
    clickhouseTable('documents', "j $type, more Array(Nullable(JSON))");
    $client->insert('documents', ['j', 'more'], [[$document, [null, []]], [json_encode($document), [(object) ['k' => -1]]]]);
    same([['j' => $document, 'more' => [null, []]], ['j' => $document, 'more' => [['k' => -1]]]], $client->query('select * from documents')->fetchAll(), $type);
    same(['n' => 1, 'none' => null], $client->query('select j.a.b n, j.nothing none from documents')->fetch());
}
foreach (['[1]', '{', "\xff", ['a' => NAN], 5, null] as $value) {
    throws(ValueError::class, fn () => $client->insert('documents', ['j'], [[$value]]), 'column "j"');
}
same($document, $client->query('select {j:JSON}', ['j' => $document])->fetchOne());
same([$document], $client->query('select {j:Array(JSON)}', ['j' => [$document]])->fetchOne());
same(['a' => 1, 'a.b' => 2], $client->query('select \'{"a": 1, "a.b": 2}\'::JSON')->fetchOne());
same('2024-01-01', $client->query('select \'{"day": "2024-01-01"}\'::JSON')->fetchOne()['day']->format('Y-m-d'));

// An insert gives each path the type that the server infers from text, so that SQL finds it.
$text = '{"a": [], "b": [null], "c": [1.5], "d": [1, "a"], "e": [{"x": [{"y": 1}]}], "f": [[1], []], "g": {"h": true}, "i": [{}], "j": {}, "k": null, "l": [[1], ["a"]], "gone": 1}';
foreach (['JSON(SKIP gone)', 'JSON(max_dynamic_paths = 100, max_dynamic_types = 8)'] as $type) {
    clickhouseTable('documents', "j $type");
    $client->query("insert into documents values ('$text')");
    $client->insert('documents', ['j'], [[$text], [json_decode($text)]]);
    $found = $client->query('select j, JSONAllPathsWithTypes(j), j.e[].x[].y from documents')->fetchAll();
    same([$found[0], $found[0], $found[0]], $found, $type);
}

// What a query returns can be written again, also by a user who may only read.
$type = "JSON(at DateTime64(9, 'Asia/Tokyo'), price Decimal(20, 4), tags Map(String, UInt8), `deep.0` UInt8)";
$text = '{"at": "2026-03-01 09:00:00.123456789", "price": 1234567890123456.1234, "tags": {"a": 1}, "deep": {"0": 2}, "day": "2024-01-01", "big": 18446744073709551615,
    "seen": ["2024-01-01 10:00:00.000000001"], "in": [{"then": "2024-01-01 10:00:00"}]}';
foreach ([[$type, $text], ['JSON', '{"0": "first"}'], ['JSON', json_encode(array_flip(array_map(md5(...), range(1, 300))))]] as [$type, $text]) {
    clickhouseTable('documents', "j $type");
    $document = $client->query("select cast({text:String} as $type)", ['text' => $text])->fetchOne();
    $client->insert('documents', ['j'], [[$document]]);
    $client->query("insert into documents select {j:$type}", ['j' => $document]);
    $bound = $client->query("select {j:$type}", ['j' => $document], ['settings' => ['readonly' => 1]])->fetchOne();
    same(array_fill(0, 3, described($document)), array_map(described(...), [$bound, ...array_column($client->query('select j from documents')->fetchAll(), 'j')]), $type);
}
throws(ValueError::class, fn () => $client->query('insert into documents values ({j:JSON})', ['j' => ['at' => [new DateTime()]]]), 'in VALUES');
clickhouseTable('documents', 'j JSON');
$client->query('insert into documents values ({j:JSON})', ['j' => $document = ['day' => '2024-01-01', 'flag' => true, 'list' => [['a' => 1.5]], 'mixed' => [1, 'a']]]);
same($document, $client->query('select j from documents')->fetchOne());
$client->query('alter table documents update j = {j:JSON} where 1 settings mutations_sync = 1', ['j' => $document = ['at' => new DateTimeImmutable('2024-01-01 10:00 UTC')]]);
same(described($document), described($client->query('select j from documents')->fetchOne()));
throws(ProtocolException::class, fn () => $client->query('select sumState(1)::Dynamic')->fetchAll(), 'does not support');
echo "ok\n";
?>
--EXPECT--
ok
