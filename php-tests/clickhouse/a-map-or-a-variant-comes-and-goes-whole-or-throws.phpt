--TEST--
A map or a variant comes and goes whole, or throws
--FILE--
<?php

use Async\ClickHouse\ProtocolException;

require __DIR__ . '/../support/init.php';

$client = clickhouse();
foreach (["map('tag', 'a', 'tag', 'b')", '[map(1, map(7, 1, 7, 2))]', 'map(nan, 1, nan, 2)', 'map([1], 1)', "map(1, 1, 1, 2)::Dynamic"] as $map) {
    throws(ProtocolException::class, fn () => $client->query("select 1, $map as tags")->fetch(), 'A map in column "tags"');
}
$map = $client->query("select map(toDateTime64('2026-03-01 09:00:00.000000100', 9, 'Asia/Tokyo'), 'a', toDateTime64('2026-03-01 09:00:00', 9, 'Asia/Tokyo'), 'b')")->fetchOne();
same(['2026-03-01 00:00:00.0000001Z' => 'a', '2026-03-01 00:00:00Z' => 'b'], $map);
same([[1 => 1], ['0.5' => 1, 'inf' => 2]], array_values($client->query('select map(true, 1), map(0.5, 1, inf, 2)')->fetch()));

$typeOf = fn (string $type, $value) => $client->query("select variantType({v:$type})", ['v' => $value])->fetchOne();
$uuid = '61f0c404-5cb3-11e7-907b-a6006ad3dba0';
$choices = [
    ['String', 'UUID', strtoupper($uuid)], ['UUID', 'String', $uuid], ['Float64', 'Float32', 0.1], ['Int64', 'Int8', 300], ['UInt64', 'String', '18446744073709551615'],
    ['DateTime', 'Date', new DateTime('2026-03-01 10:00 UTC')], ['Date', 'Bool', '2026-03-01'], ['Map(String, UInt8)', 'Array(UInt8)', ['a' => 1]], ['String', 'Decimal(9, 2)', '1.5'],
];
foreach ($choices as [$expected, $other, $value]) {
    same($expected, $client->query("select variantType({v:Variant($other, $expected)})", ['v' => $value], ['settings' => ['allow_suspicious_variant_types' => 1]])->fetchOne());
}
// A line or a ring, and a day or a second.
throws(ValueError::class, fn () => $typeOf('Geometry', [[1.0, 2.0]]), '"v"');
throws(ValueError::class, fn () => $typeOf('Variant(Date, DateTime)', new DateTime('2026-03-01 10:00:00.5')), '"v"');
same([[1.0, 2.0]], $client->query('select [(1., 2.)]::Ring::Geometry')->fetchOne());
same(
    ['-01:02:03', '01:02:03.500', [1.0, 2.0], 'a', "b\0"],
    array_values($client->query("select '-01:02:03'::Time::Dynamic, '01:02:03.5'::Time64(3)::Dynamic, (1., 2.)::Point::Dynamic, 'a'::Enum16('a' = -300)::Dynamic, 'b'::FixedString(2)::Dynamic")->fetch()),
);
foreach (['1000:00:00', '10:60:00', '10', '1:2:3', 3600000, 1.5] as $time) {
    throws(ValueError::class, fn () => $client->query('select {t:Time}', ['t' => $time]), '"t"');
}
echo "ok\n";
?>
--EXPECT--
ok
