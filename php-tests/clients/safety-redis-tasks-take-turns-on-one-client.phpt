--TEST--
Safety redis tasks take turns on one client
--EXTENSIONS--
redis
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$connect = function () {
    $redis = new Redis();
    $redis->connect('127.0.0.1', (int) setting('TEST_REDIS_PORT'));
    return $redis;
};
$key = uniqid('clients:');
$redis = $connect();
concurrently(10, function ($number) use ($redis) {
    foreach (range(1, 20) as $round) {
        $text = str_repeat("$number:$round ", $round * 200);
        same($text, $redis->echo($text));
    }
});
echo "ok\n";
?>
--EXPECT--
ok
