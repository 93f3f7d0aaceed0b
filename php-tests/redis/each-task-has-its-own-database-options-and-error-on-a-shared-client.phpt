--TEST--
Each task has its own database options and error on a shared client
--EXTENSIONS--
redis
--FILE--
<?php

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/redis.php';

$key = uniqid('own:');
$check = function (Redis $redis) use ($key) {
    $redis->select(1);
    $redis->setex($key, 60, 'one');
    concurrently(4, function (int $number) use ($redis, $key) {
        same('one', $redis->get($key), 'a task starts with what its parent has');
        $number % 2 ? $redis->select(2 + $number) : $redis->rawCommand('select', 2 + $number);
        $redis->setOption(Redis::OPT_PREFIX, "$number:");
        $redis->setOption(Redis::OPT_SERIALIZER, $number % 2 ? Redis::SERIALIZER_PHP : Redis::SERIALIZER_JSON);
        $redis->setex($key, 60, [$number]);
        $number % 2 && $redis->rawCommand("missing$number");
        inTask(fn () => [same([$number], $redis->get($key)), $redis->select(9), $redis->clearLastError(), $redis->rawCommand('other')]);
        same(["$number:", [$number]], [$redis->getOption(Redis::OPT_PREFIX), $redis->get($key)]);
        same($number % 2 ? true : null, $redis->getLastError() ? str_contains($redis->getLastError(), "missing$number") : null);
        $redis->clearLastError();
        same(null, $redis->getLastError());
        ($other = plainRedis())->select(2 + $number);
        same($number % 2 ? serialize([$number]) : "[$number]", $other->get("$number:$key"));
    });
    same([null, null, 'one', 1], [$redis->getLastError(), $redis->getOption(Redis::OPT_PREFIX), $redis->get($key), $redis->getDBNum()]);
};
$check(plainRedis());
$pool = redisPool();
$pool->with($check);
$pool = redisPool();
$pool->with(fn (Redis $redis) => inTask(fn () => [$redis->select(1), $redis->rawCommand('missing')]));
same([0, null, 1], $pool->with(fn (Redis $redis) => [$redis->getDBNum(), $redis->getLastError(), $pool->stats()['created']]));

// What a task sets up on a client that it has connected is for all tasks.
$redis = inTask(fn () => [$redis = plainRedis(), $redis->select(1)][0]);
same(['one', 'one'], [inTask($redis->get(...), $key), $redis->get($key)]);

// So is what it sets up after connecting again, but for the tasks that have settings of their own.
inTask(function () use ($redis) {
    $redis->select(2);
    inTask(fn () => [$redis->connect('127.0.0.1', (int) setting('TEST_REDIS_PORT')), $redis->select(1)]);
    same(2, $redis->getDBNum());
});
same('one', $redis->get($key));

$user = uniqid('user');
$redis->rawCommand('acl', 'setuser', $user, 'on', '>secret', '+@all');
inTask(fn () => [$redis->auth([$user, 'secret']), same($user, $redis->rawCommand('acl', 'whoami'))]);
throws(Error::class, fn () => $redis->rawCommand('acl', 'whoami'), 'another task has changed its login');
plainRedis()->rawCommand('acl', 'deluser', $user);
echo "ok\n";
?>
--EXPECT--
ok
