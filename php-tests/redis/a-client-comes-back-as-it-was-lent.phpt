--TEST--
A client comes back as it was lent
--EXTENSIONS--
redis
--FILE--
<?php

use function Async\async;
use function Async\spawn;

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/redis.php';

$options = [Redis::OPT_SERIALIZER, Redis::OPT_PREFIX, Redis::OPT_READ_TIMEOUT, Redis::OPT_SCAN, Redis::OPT_REPLY_LITERAL, Redis::OPT_MAX_RETRIES];
$proxy = new Proxy((int) setting('TEST_REDIS_PORT'));
$pool = redisPool(['port' => $proxy->port, 'database' => '2', 'name' => 'lent', 'options' => [Redis::OPT_PREFIX => 'p:', Redis::OPT_SCAN => Redis::SCAN_RETRY]]);
($other = plainRedis())->select(2);
$state = fn (Redis $redis) => [
    $redis->getMode(), $redis->getLastError(), array_map($redis->getOption(...), $options), $other->set('p:watched', 'x'),
    $redis->multi()->get('watched')->exec(), preg_replace('/.* (name=\S*) .* (db=\d+ sub=\d+) .*/s', '$1 $2', $redis->rawCommand('client', 'info')),
];
$clean = $pool->with($state);
same([['x'], 'name=lent db=2 sub=0'], array_slice($clean, 4));

// Each with the round trips that its reset takes.
$undone = [
    [0, fn (Redis $redis) => $redis->get('watched')],
    [0, fn (Redis $redis) => $redis->multi()->get('watched')->exec()],
    [0, fn (Redis $redis) => $redis->incr('watched')],
    [0, fn (Redis $redis) => $redis->pipeline()->multi()->set('never', '1')],
    [0, fn (Redis $redis) => array_map($redis->setOption(...), [...$options, Redis::OPT_SCAN], [1, 'q:', 0.5, 0, 1, 2, 2])],
    [1, fn (Redis $redis) => $redis->multi()->set('never', '1')],
    [1, fn (Redis $redis) => $redis->watch('watched')],
    [1, fn (Redis $redis) => $redis->select(5)],
    [1, fn (Redis $redis) => $redis->multi()->select(5)->exec()],
    [3, fn (Redis $redis) => [$redis->select(5), $redis->watch('watched'), $redis->multi()]],
];
foreach ([fn (Closure $body) => $body(), inTask(...)] as $run) {
    foreach ($undone as $case => [$trips, $change]) {
        $run(function () use ($pool, $change, $proxy, $trips, $case) {
            $change($redis = $pool->acquire());
            same($trips, $proxy->tripsOf(fn () => $pool->release($redis)), "case $case");
        });
        same($clean, $pool->with($state), "case $case");
    }
}
same([0, 0], [$pool->stats()['discarded'], $other->exists('p:never')]);

$subscribe = function (Redis $redis) use ($other) {
    spawn(eventually(...), fn () => $other->publish('p:news', 'x') > 0);
    $redis->setOption(Redis::OPT_READ_TIMEOUT, slack(0.2));
    throws(Throwable::class, fn () => $redis->subscribe(['news'], fn () => null));
};
$replaced = [
    $subscribe, fn (Redis $redis) => $redis->rawCommand('SELECT', 5), fn (Redis $redis) => $redis->rawCommand('Multi'), fn (Redis $redis) => $redis->rawCommand('subscribe', 'a', 'b'),
    fn (Redis $redis) => $redis->rawCommand('unsubscribe', 'a'),
    fn (Redis $redis) => $redis->client('setname', 'other'), fn (Redis $redis) => $redis->close(), fn (Redis $redis) => $redis->connect('127.0.0.1', $proxy->port),
];
foreach ($replaced as $case => $change) {
    async(fn () => $pool->with($change));
    same([$clean, $case + 1], [$pool->with($state), $pool->stats()['discarded']]);
}
echo "ok\n";
?>
--EXPECT--
ok
