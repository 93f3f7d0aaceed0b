--TEST--
Safety redis keeps its database and user after a cancelled call
--EXTENSIONS--
redis
--FILE--
<?php

use Async\TimeoutException;

use function Async\timeout;

require __DIR__ . '/../support/init.php';

$connect = function () {
    $redis = new Redis();
    $redis->connect('127.0.0.1', (int) setting('TEST_REDIS_PORT'));
    return $redis;
};
$key = uniqid('clients:');
$admin = $connect();
$admin->rawCommand('acl', 'setuser', $key, 'on', '>secret', '~*', '+@all');
try {
    $redis = $connect();
    $redis->auth([$key, 'secret']);
    $redis->select(3);
    $redis->setex($key, 60, 'in three');
    throws(TimeoutException::class, fn () => timeout(0.05, fn () => $redis->blPop(["$key:list"], 20)));
    same([$key, 'in three'], [$redis->rawCommand('acl', 'whoami'), $redis->get($key)]);
} finally {
    $admin->rawCommand('acl', 'deluser', $key);
}
echo "ok\n";
?>
--EXPECT--
ok
