--TEST--
A parameter is bound as given or refused by name
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$client = clickhouse();
$bind = fn (string $type, $value) => $client->query("select toString({x:$type})", ['x' => $value])->fetchOne();
$utc = fn (string $text) => new DateTime("$text UTC");
$refused = [
    ['TINYINT UNSIGNED', 300], ['Array(/* a */ UInt8 /* b */)', [300]], ['DateTime', '01-02-2024'], ['DateTime', '2024-01-01 10:00:00 2020'], ['Date', '2024-01-01 +1 day'],
    ['UInt32', 4294967297], ['UInt8', -1], ['Int8', '128'], ['Int8', 1.5], ['UInt8', ''], ['int', 1 << 31], ['String', null], ['UInt8', null], ['String', []],
    ['Date', $utc('1960-01-01')], ['date', '2200-01-01'], ['Date', '19600101'], ['Date', '2020-02-30'], ['DateTime', -1], ['DateTime', '5000000000'],
    ['DateTime64(9)', '2290-01-01 00:00:00'], ['Float32', 1e300], ['Float64', '1e999'], ['Decimal32(2)', '0.001'], ['Decimal(4, 1)', 1000], ['Bool', 2],
    ['FixedString(2)', 'abc'], ['UUID', 'abc'], ['IPv4', '1.2.3'], ["Enum8('a' = 1)", 'b'], ['Array(UInt8)', [1, 256]], ['Array(String)', [null]],
    ['Array(UInt8)', ['1,2']], ['Map(UInt8, String)', [300 => 'a']], ['Tuple(UInt8, UInt8)', [1]], ['Tuple(a UInt8, b UInt8)', ['a' => 1, 'c' => 2]], ['JSON', 1],
];
foreach ($refused as [$type, $value]) {
    throws(ValueError::class, fn () => $bind($type, $value), "\"x\": it does not fit the type $type");
}
$accepted = [
    ['Decimal(38, 18)', 19.99, '19.99'], ['Array(String)', "['a','b']", "['a','b']"], ['Date', 20240229, '2024-02-29'], ['DateTime', '2024-01-01 02:30 pm', '2024-01-01 14:30:00'],
    ['Array(Bool)', [true, 0], '[true,false]'], ['Array(Decimal64(2))', ['1.50', 100, 0.25], '[1.5,100,0.25]'], ['Tuple(Decimal64(2), String)', ['1.5', 'a'], "(1.5,'a')"],
    ['DateTime64', $utc('2024-03-05 06:07:08.123'), '2024-03-05 06:07:08.123'], ['DateTime64(6)', $utc('1969-12-31 23:59:59.999999'), '1969-12-31 23:59:59.999999'],
    ['DateTime', '1700000000', '2023-11-14 22:13:20'], ['DateTime64(3)', 1700000000.25, '2023-11-14 22:13:20.250'], ['DateTime', 5, '1970-01-01 00:00:05'],
    ['Date', '20240229', '2024-02-29'], ['UInt8', 5.0, '5'], ['UInt8', true, '1'], ['String', 1.5, '1.5'], ["Enum8('a' = 1)", 1, 'a'], ['Array(UInt8)', '[1,2]', '[1,2]'],
    ['Tuple(lat Float64, lon Float64)', ['lon' => 2.35, 'lat' => 48.85], '(48.85,2.35)'], ['Array(Float64)', [NAN, -INF, 1e300, 100.0], '[nan,-inf,1e300,100]'],
];
foreach ($accepted as [$type, $value, $text]) {
    same($text, $bind($type, $value), $type);
}

clickhouseTable('spelled', 'day Date, price Decimal(38, 18)');
$client->insert('spelled', ['day', 'price'], [[20240229, 19.99]]);
same('2024-02-29 19.99', $client->query("select concat(toString(day), ' ', toString(price)) from spelled")->fetchOne());

// Only the SQL itself declares a type, however it is spaced, and each of its declarations counts.
$noise = "/* {x:UInt8} /* nested */ {x:UInt8} */ '{x:UInt8} \\' {x:UInt8}' as `{x:UInt8}`, \$a\${x:UInt8}\$a\$ -- {x:UInt8}\n";
same(300, $client->query("select { x\n: UInt16 }, $noise", ['x' => 300])->fetchOne());
throws(ValueError::class, fn () => $client->query("select $noise, {x:UInt8}, {x:UInt16}", ['x' => 300]), 'UInt8');
throws(ValueError::class, fn () => $client->query('select {x:Date}, {x:DateTime}', ['x' => $utc('2020-01-01')]), 'a parameter of its own');
same('}', $client->query("select {x:Enum8('}' = 1)}", ['x' => '}'])->fetchOne());
same(0, $client->query('select {column:Identifier} from system.one', ['column' => 'dummy'])->fetchOne());
echo "ok\n";
?>
--EXPECT--
ok
