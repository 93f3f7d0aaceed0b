--TEST--
A time keeps its nanoseconds
--FILE--
<?php

use Async\ClickHouse\PreciseDateTime;

require __DIR__ . '/../support/init.php';

$client = clickhouse();
clickhouseTable('spans', "at DateTime64(9, 'Asia/Tokyo'), n UInt8");
$client->query("insert into spans values ('2026-03-01 09:00:00.000000100', 1), ('2026-03-01 09:00:00.000000200', 2), ('2026-03-01 09:00:00.000001', 3)");
for ([$seen, $last] = [[], 0]; $row = $client->query('select * from spans where at > {at:DateTime64(9)} order by at limit 1', ['at' => $last])->fetch();) {
    [$seen[$row['n']], $last] = [$row['at'], $row['at']];
}
same([1 => PreciseDateTime::class, PreciseDateTime::class, DateTimeImmutable::class], array_map(get_class(...), $seen));

$time = $seen[1];
$stored = function (DateTimeInterface $time) use ($client) {
    clickhouseTable('spans', "at DateTime64(9, 'UTC')");
    $batch = $client->insertBatch('spans', ['at']);
    $batch->append([$time]);
    $batch->flush();
    return $client->query('select toString(at) from spans')->fetchOne();
};
$derived = [
    '2026-03-01 00:00:00.000000100' => [clone $time, unserialize(serialize($time)), $time->setTimezone(new DateTimeZone('America/Lima'))],
    '2026-03-02 00:00:00.000000100' => [$time->modify('+1 day'), $time->add(new DateInterval('P1D')), $time->setDate(2026, 3, 2)],
    '2026-03-01 00:00:00.000000000' => [$time->setTime(0, 0), $time->modify('midnight'), $time->setTimestamp($time->getTimestamp()), new PreciseDateTime('2026-03-01 UTC')],
];
foreach ($derived as $expected => $times) {
    same(array_fill(0, count($times), $expected), array_map($stored, $times));
}
same([100, 1100], [$time->getNanosecond(), $time->modify('+1 usec')->getNanosecond()]);
throws(ValueError::class, fn () => $stored((new ReflectionClass(DateTimeImmutable::class))->newInstanceWithoutConstructor()), 'column "at"');
echo "ok\n";
?>
--EXPECT--
ok
