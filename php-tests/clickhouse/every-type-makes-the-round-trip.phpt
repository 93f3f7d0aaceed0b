--TEST--
Every type makes the round trip
--FILE--
<?php

use Async\ClickHouse\ProtocolException;

require __DIR__ . '/../support/init.php';

$time = fn (string $text) => new DateTimeImmutable($text, new DateTimeZone('UTC'));
$types = [
    'Int8' => [-128, 127], 'UInt16' => [0, 65535], 'Int32' => [-2147483648, 1], 'UInt32' => [4294967295], 'Int64' => [PHP_INT_MIN, PHP_INT_MAX],
    'UInt64' => [PHP_INT_MAX, '18446744073709551615'], 'Int128' => [-5, '-170141183460469231731687303715884105728'], 'UInt128' => [5],
    'Int256' => [-1, '-57896044618658097711785492504343953926634992332820282019728792003956564819968'],
    'UInt256' => ['115792089237316195423570985008687907853269984665640564039457584007913129639935'],
    'Float32' => [0.5, -INF], 'Float64' => [1.0e300, 0.1], 'Bool' => [true, false],
    'Decimal(9, 2)' => ['-0.05', '9999999.99'], 'Decimal(38, 0)' => ['-12'], 'Decimal(76, 40)' => ['1.' . str_repeat('3', 40)],
    'String' => ['', "\0\xff\\N'\t\n?`é", "\r\n__exception__\r\n", '\N'], 'FixedString(3)' => ["a\0b"], 'UUID' => ['61f0c404-5cb3-11e7-907b-a6006ad3dba0'],
    'IPv4' => ['192.0.2.1'], 'IPv6' => ['2001:db8::1', '::ffff:192.0.2.1'], "Enum8('é\\'), ' = -1, 'b' = 2)" => ["é'), ", 'b'], "Enum16('a' = 300)" => ['a'],
    'Date' => [$time('1970-01-01'), $time('2149-06-06')], 'Date32' => [$time('1900-01-01'), $time('1969-12-31')],
    "DateTime('Asia/Tokyo')" => [$time('1970-01-01 00:00:05'), $time('2106-02-07 06:28:15')],
    "DateTime64(6, 'America/Lima')" => [$time('1969-12-30 23:59:59.999999'), $time('2200-01-01 01:02:03.000004')], 'DateTime64(3)' => [$time('1950-01-01 00:00:00.250')],
    'Time' => ['-999:59:59', '00:00:05'], 'Time64(9)' => ['-00:00:00.000000001', '100:00:00.500000000'], 'Point' => [[0.5, -1.0]], 'Ring' => [[[1.0, 2.0]]],
    'LineString' => [[]], 'Polygon' => [[[[1.0, 2.0]], []]], 'MultiLineString' => [[[[1.0, 2.0]]]], 'MultiPolygon' => [[[[[1.0, 2.0]]]]], 'Geometry' => [[1.0, 2.0], null],
    'Variant(UInt8, text, Array(Date), Point)' => [5, '5', null, [$time('2020-02-29')], [0.5, 1.0], '[]'],
    'Dynamic' => [5, '5', '2020-02-29', null, NAN, [1, 2.5], ['a' => [null], 7 => []], $time('2020-02-29'), $time('1500-02-28 10:00:00.5'), "\xff"],
    'Nullable(String)' => [null, 'NULL'], 'LowCardinality(Nullable(String))' => [null, 'a'], 'Array(Array(Nullable(Int8)))' => [[], [[], [1, null]]],
    'Tuple(a Int8, `b c` Array(String))' => [[1, ["'\\"]]], 'Map(String, Array(Date))' => [[], ['k' => [$time('2020-02-29')], 7 => []]], 'Map(Date, UInt64)' => [['2020-02-29' => '18446744073709551615']],
];
foreach ([false, true] as $compression) {
    $client = clickhouse(['compression' => $compression]);
    foreach ($types as $type => $values) {
        $client->query("create or replace table types (v $type) engine = Memory");
        $client->insert('types', ['v'], array_map(fn ($value) => [$value], $values));
        same(var_export($values, true), var_export(array_column($client->query('select v from types')->fetchAll(), 'v'), true), $type);
        $bound = array_map(fn ($value) => $client->query("select {v : $type}", ['v' => $value])->fetchOne(), $values);
        same(var_export($values, true), var_export($bound, true), "$type as a parameter");
    }
}
same([['n' => null, 'a' => [], 'q' => '?']], $client->query("select null as n, [] as a, '?' as q")->fetchAll());
throws(ProtocolException::class, fn () => $client->query('select 1, sumState(1) as state'), 'Column "state" has the type AggregateFunction');
throws(ProtocolException::class, fn () => $client->query('select 1 format JSON')->fetchAll(), 'FORMAT');
same(3, $client->query("select getSetting('max_threads')", [], ['settings' => ['max_threads' => 3]])->fetchOne());
echo "ok\n";
?>
--EXPECT--
ok
