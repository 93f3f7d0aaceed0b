--TEST--
Safety redis persistent clients connect again side by side with pooling
--EXTENSIONS--
redis
--INI--
redis.pconnect.pooling_enabled=1
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$port = (int) setting('TEST_REDIS_PORT');
$clients = array_map(function () use ($port) {
    $redis = new Redis();
    $redis->pconnect('localhost', $port);
    $redis->close();
    return $redis;
}, range(0, 2));
same(['0', '1', '2'], concurrently(3, fn ($number) => $clients[$number]->echo("$number")));
echo "ok\n";
?>
--EXPECT--
ok
