<?php

// Inserts the same rows through the client or through curl with JSONEachRow: CONTENDER CASE ROWS. A row has four columns of the case's type.

declare(strict_types=1);

require __DIR__ . '/../php-tests/support/init.php';

[$contender, $case, $count] = [$argv[1], $argv[2], (int) $argv[3]];
$post = function (string $body): string {
    $curl = curl_init((string) getenv('CLICKHOUSE_URL'));
    curl_setopt_array($curl, [CURLOPT_POSTFIELDS => $body, CURLOPT_RETURNTRANSFER => true]);
    return (string) curl_exec($curl);
};
$clock = fn (int $n): string => gmdate('Y-m-d H:i:s', 1_700_000_000 + $n * 98_765);
[$type, $make] = match ($case) {
    'integer' => ['UInt64', fn (int $n): int => $n * 7919],
    'wide integer' => ['UInt128', fn (int $n): string => "1844674407370955161500$n"],
    'float' => ['Float64', fn (int $n): float => $n / 7],
    'Bool' => ['Bool', fn (int $n): bool => $n % 2 === 0],
    'Decimal' => ['Decimal(18, 2)', fn (int $n): string => "$n.25"],
    'String' => ['String', fn (int $n): string => "/articles/$n?from=feed"],
    'UUID' => ['UUID', fn (int $n): string => (string) preg_replace('/(.{8})(.{4})(.{4})(.{4})/', '$1-$2-$3-$4-', md5("$n"), 1)],
    'IPv4' => ['IPv4', fn (int $n): string => long2ip(0xc0000000 + $n * 7919)],
    'IPv6' => ['IPv6', fn (int $n): string => '2001:db8::' . dechex($n)],
    'Enum' => ["Enum8('view' = 1, 'click' = 2)", fn (int $n): string => $n % 2 === 0 ? 'view' : 'click'],
    'date as text' => ['Date', fn (int $n): string => substr($clock($n), 0, 10)],
    'time as text' => ["DateTime('Europe/Berlin')", fn (int $n): string => substr_replace($clock($n), '1', 11, 1)],
    'time as object' => ["DateTime64(6, 'UTC')", fn (int $n): DateTimeImmutable => new DateTimeImmutable($clock($n) . '.25 UTC')],
    'Time' => ['Time', fn (int $n): string => substr($clock($n), 11)],
    'Nullable' => ['Nullable(Int32)', fn (int $n): ?int => $n % 3 === 0 ? null : $n],
    'Array' => ['Array(UInt32)', fn (int $n): array => range($n, $n + 7)],
    'Point' => ['Point', fn (int $n): array => [$n / 7, $n / 3]],
    'Map' => ['Map(String, UInt32)', fn (int $n): array => ['width' => $n, 'height' => 2 * $n]],
    'Variant' => ['Variant(String, UInt32)', fn (int $n): int|string => $n % 2 === 0 ? $n : "user $n"],
    'Dynamic' => ['Dynamic', fn (int $n): int|string => $n % 2 === 0 ? $n : "user $n"],
    'JSON' => ['JSON', fn (int $n): array => ['id' => $n, 'user' => ['name' => "user $n", 'score' => $n / 7], 'tags' => ['a', 'b']]],
    default => throw new LogicException("There is no case $case"),
};
$post("create or replace table bench_inserts (a $type, b $type, c $type, d $type) engine = Memory");
// Making the rows costs the same whatever their count, up to 12,000.
$distinct = array_map(fn (int $n): array => ['a' => $make($n), 'b' => $make($n + 1), 'c' => $make($n + 2), 'd' => $make($n + 3)], range(1, 500));
$rows = array_slice(array_merge(...array_fill(0, 24, $distinct)), 0, $count);

if ($contender === 'ours') {
    /** @var Async\ClickHouse\Client $client */
    $client = clickhouse();
    $client->insert('bench_inserts', ['a', 'b', 'c', 'd'], $rows);
} else {
    $body = "insert into bench_inserts format JSONEachRow\n";
    if ($case === 'time as object') {
        $format = fn (mixed $time): mixed => $time instanceof DateTimeImmutable ? $time->format('Y-m-d H:i:s.u') : $time;
        $rows = array_map(fn (array $row): array => array_map($format, $row), $rows);
    }
    foreach ($rows as $row) {
        $body .= json_encode($row, JSON_THROW_ON_ERROR) . "\n";
    }
    $post($body);
}
same("$count\n", $post('select count() from bench_inserts'));
