--TEST--
Safety redis connecting again waits for a value that is being packed
--EXTENSIONS--
redis
--FILE--
<?php

use function Async\await;
use function Async\delay;
use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

final class Slow
{
    public function __serialize()
    {
        delay(0.03);
        return [];
    }
}

$redis = new Redis();
$redis->connect('127.0.0.1', $port = (int) setting('TEST_REDIS_PORT'));
$redis->setOption(Redis::OPT_SERIALIZER, Redis::SERIALIZER_PHP);
$packer = spawn(fn () => $redis->_pack(new Slow()));
suspend();
holds($redis->connect('127.0.0.1', $port));
same([true, 'O:4:"Slow":0:{}'], [$packer->isDone(), await($packer)]);
echo "ok\n";
?>
--EXPECT--
ok
