--TEST--
Safety redis persistent clients get their own replies without pooling
--EXTENSIONS--
redis
--INI--
redis.pconnect.pooling_enabled=0
--FILE--
<?php

use function Async\delay;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

$connect = function (?string $id = null) {
    $redis = new Redis();
    $redis->pconnect('127.0.0.1', (int) setting('TEST_REDIS_PORT'), 0, $id);
    return $redis;
};
$ends = [fn ($redis) => null, fn ($redis) => $redis->close(), fn ($redis) => withoutSwitching($redis->close(...))];
concurrently(6, function ($number) use ($connect, $ends) {
    $redis = $connect();
    same([[], "$number"], [$redis->rawCommand('blpop', uniqid('clients:'), 0.01) ?: [], $redis->echo("$number")]);
    $redis->multi()->echo("queued $number");
    delay(0.005);
    same(["queued $number"], $redis->exec());
    suspend();
    $ends[$number % 3]($redis);
});
echo "ok\n";
?>
--EXPECT--
ok
