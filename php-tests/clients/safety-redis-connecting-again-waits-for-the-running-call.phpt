--TEST--
Safety redis connecting again waits for the running call
--EXTENSIONS--
redis
--FILE--
<?php

use function Async\await;
use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

$connect = function () {
    $redis = new Redis();
    $redis->connect('127.0.0.1', (int) setting('TEST_REDIS_PORT'));
    return $redis;
};
$key = uniqid('clients:');
$redis = $connect();
$task = spawn(fn () => $redis->rawCommand('blpop', $key, 0.1) ?: []);
delay(0.02);
same(true, $redis->connect('127.0.0.1', (int) setting('TEST_REDIS_PORT')));
same([[], 'own'], [await($task), $redis->echo('own')]);
echo "ok\n";
?>
--EXPECT--
ok
