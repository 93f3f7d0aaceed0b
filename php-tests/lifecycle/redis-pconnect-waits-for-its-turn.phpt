--TEST--
Redis pconnect waits for its turn
--EXTENSIONS--
redis
--FILE--
<?php

use function Async\await;
use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

$redis = new Redis();
$redis->connect('127.0.0.1', $port = (int) setting('TEST_REDIS_PORT'));
$waiter = spawn(fn () => $redis->rawCommand('blpop', 'pconnect_nothing', '0.2'));
suspend();
holds($redis->pconnect('127.0.0.1', $port));
holds(!await($waiter));
holds($redis->ping());
echo "ok\n";
?>
--EXPECT--
ok
