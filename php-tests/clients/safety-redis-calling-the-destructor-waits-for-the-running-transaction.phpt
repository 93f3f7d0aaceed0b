--TEST--
Safety redis calling the destructor waits for the running transaction
--EXTENSIONS--
redis
--FILE--
<?php

use function Async\await;
use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

$redis = new Redis();
$redis->connect('127.0.0.1', (int) setting('TEST_REDIS_PORT'));
$owner = spawn(fn () => $redis->pipeline()->multi()->rawCommand('blpop', uniqid('clients:'), 0.05)->echo('mine')->exec()->exec());
suspend();
$redis->__destruct();
same('mine', await($owner)[0][1]);
echo "ok\n";
?>
--EXPECT--
ok
