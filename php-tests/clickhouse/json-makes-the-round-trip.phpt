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
foreach ([[1, 2], '[1]', '{', "\xff", ['a' => NAN], 5, null] as $value) {
    throws(ValueError::class, fn () => $client->insert('documents', ['j'], [[$value]]), 'column "j"');
}
unset($document['day'], $document['time']);
same($document, $client->query('select {j:JSON}', ['j' => $document])->fetchOne());
same([$document], $client->query('select {j:Array(JSON)}', ['j' => [$document]])->fetchOne());
same(['a' => 1, 'a.b' => 2], $client->query('select \'{"a": 1, "a.b": 2}\'::JSON')->fetchOne());
same('2024-01-01', $client->query('select \'{"day": "2024-01-01"}\'::JSON')->fetchOne()['day']->format('Y-m-d'));
throws(ProtocolException::class, fn () => $client->query('select sumState(1)::Dynamic')->fetchAll(), 'does not support');
echo "ok\n";
?>
--EXPECT--
ok
