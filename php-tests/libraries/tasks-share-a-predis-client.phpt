--TEST--
Tasks share a Predis client
--FILE--
<?php

require __DIR__ . '/init.inc';

$connect = fn () => new Predis\Client(['host' => '127.0.0.1', 'port' => (int) setting('TEST_REDIS_PORT'), 'database' => 3]);
foreach ([10, 100_000] as $size) {
    [$writer, $value] = [$connect(), fn (int $number) => str_pad("v$number", $size, '.')];
    array_map(fn ($number) => $writer->set("shared:$number", $value($number)), range(0, 7));
    // It has not connected yet.
    $redis = $connect();
    concurrently(8, function (int $number) use ($redis, $value) {
        for ($round = 0; $round < 20; $round++) {
            same([$value($number), null, $value($number)], $redis->mget("shared:$number", 'none', "shared:$number"));
            same($value($number), $redis->get("shared:$number"));
        }
    });
}
within(1.5, fn () => concurrently(5, fn () => $connect()->blpop('empty', 0.4)));
echo "ok\n";
?>
--EXPECT--
ok
