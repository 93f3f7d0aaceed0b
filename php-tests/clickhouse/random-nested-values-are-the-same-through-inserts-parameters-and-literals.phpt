--TEST--
Random nested values are the same through inserts, parameters and literals
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$random = new Random\Randomizer(new Random\Engine\Mt19937(7));
$pick = fn (array $choices) => $choices[$random->getInt(0, count($choices) - 1)];
$quoted = fn (string $text) => "unhex('" . bin2hex($text) . "')";
$scalars = [
    'Int8' => [-128, 127], 'UInt32' => [0, 4294967295], 'UInt64' => [7, '18446744073709551615'], 'Int128' => [-1, '-170141183460469231731687303715884105728'],
    'Float64' => [0.1, -1.0e300, 100.0], 'Float32' => [0.5, -3.0], 'Bool' => [true, false], 'Decimal(9, 2)' => ['-0.05', '100.00'], 'Decimal(50, 10)' => ['1.0000000001'],
    'String' => ['', "a'b\\c\t\n\0\xff", 'NULL', '\N', '7', '[1]'], 'FixedString(2)' => ["a'", "\0\\"], 'UUID' => ['61f0c404-5cb3-11e7-907b-a6006ad3dba0'], 'IPv4' => ['192.0.2.1'],
    'IPv6' => ['2001:db8::1'], "Enum8('a,b' = -1, '7' = 2)" => ['a,b', '7'], 'Date' => ['1970-01-01', '2149-06-06'], 'Date32' => ['1900-01-01'],
    "DateTime('Asia/Kolkata')" => ['2024-02-29 23:59:59'], "DateTime64(6, 'America/Lima')" => ['1969-12-31 18:59:59.999999', '2200-01-01 01:02:03.000004'],
    "DateTime64(9, 'Europe/Berlin')" => ['2026-10-25 02:30:00.000000001', '1970-01-01 00:59:59.999999999', '2026-03-01 00:00:00'], 'Time' => ['-100:00:01'], 'Time64(6)' => ['23:59:59.000001'],
];
// A type, and a function that gives a value of it with its literal.
$make = function (int $depth) use (&$make, $random, $pick, $scalars, $quoted) {
    $scalar = fn (string $type) => [$type, fn () => [$value = $pick($scalars[$type]), 'cast(' . $quoted(is_string($value) ? $value : var_export($value, true)) . " as $type)"]];
    $several = fn (Closure $one) => array_map($one, array_slice([0, 1, 2], $random->getInt(0, 3)));
    [$type, $one] = $depth > 0 ? $make($depth - 1) : $scalar($pick(array_keys($scalars)));
    switch ($depth > 0 ? $random->getInt(0, 3) : $random->getInt(4, 9)) {
        case 0:
            return ["Array($type)", fn () => [array_column($all = $several($one), 0), $all ? 'cast([' . implode(', ', array_column($all, 1)) . "] as Array($type))" : "defaultValueOfTypeName({$quoted("Array($type)")})"]];
        case 1:
        case 2:
            [[$other, $second], $isNamed] = [$make($random->getInt(0, $depth - 1)), $random->getInt(0, 1)];
            return [$isNamed ? "Tuple(z $type, `a b` $other)" : "Tuple($type, $other)", function () use ($one, $second, $isNamed) {
                [[$left, $leftText], [$right, $rightText]] = [$one(), $second()];
                return [$isNamed ? ['a b' => $right, 'z' => $left] : [$left, $right], "tuple($leftText, $rightText)"];
            }];
        case 3:
            [$keyType, $key] = $scalar($pick(['String', 'Int8', 'Date', 'UUID', "DateTime('Asia/Kolkata')", "DateTime64(9, 'Europe/Berlin')", 'Time', 'Decimal(9, 2)', "Enum8('a,b' = -1, '7' = 2)"]));
            return ["Map($keyType, $type)", function () use ($key, $one) {
                [[$name, $nameText], [$value, $text]] = [$key(), $one()];
                return [[$name => $value], "map($nameText, $text)"];
            }];
        case 4:
            return ["Nullable($type)", fn () => $random->getInt(0, 1) ? [null, "cast(null as Nullable($type))"] : $one()];
        case 5:
            $variant = "Variant($type, Array(Bool))";
            return [$variant, fn () => $random->getInt(0, 2) ? [($inner = $one())[0], "cast($inner[1] as $variant)"] : [[true], "cast([true] as $variant)"]];
        case 6:
            $levels = $random->getInt(0, 3);
            return [['Point', 'Ring', 'Polygon', 'MultiPolygon'][$levels], fn () => array_reduce(array_slice([1, 2, 3], 0, $levels), fn ($in) => [[$in[0]], "[$in[1]]"], [[0.1, -2.0], '(0.1, -2.)'])];
        default:
            return [$type, $one];
    }
};
$client = clickhouse(['settings' => ['cast_string_to_variant_use_inference' => 0]]);
for ($round = 0; $round < (slack(1) > 1 ? 10 : 200); $round++) {
    [$type, $one] = $make($round % 4);
    [$value, $literal] = $one();
    clickhouseTable('agreeing', "v $type");
    $client->insert('agreeing', ['v'], [[$value]]);
    $read = fn (string $sql, array $parameters = []) => described($client->query($sql, $parameters)->fetchOne());
    $expected = $read("select cast($literal as $type)");
    same($expected, $read('select v from agreeing'), "$type, inserted");
    same($expected, $read("select {v:$type}", ['v' => $value]), "$type, bound");

    // What has come back is the same value to the server.
    $returned = $client->query('select v from agreeing')->fetchOne();
    $client->insert('agreeing', ['v'], [[$returned]]);
    $bytes = "formatRow('RowBinary', v)";
    same(1, $client->query("select uniqExact(b) from (select $bytes b from agreeing union all select $bytes from (select {v:$type} v))", ['v' => $returned])->fetchOne(), "$type, again");
}
echo "ok\n";
?>
--EXPECT--
ok
