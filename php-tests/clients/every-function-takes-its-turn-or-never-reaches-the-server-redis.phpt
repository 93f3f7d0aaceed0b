--TEST--
Every function takes its turn or never reaches the server: redis
--EXTENSIONS--
redis
--FILE--
<?php

use function Async\delay;
use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

require __DIR__ . '/turns.inc';

// Every method is wrapped unless it is listed here, so that a new command needs no change.
$names = namesOf('redis');
$neverReaches = array_uintersect($names, [
    ...words('getMode getOption getLastError clearLastError', 'Redis::', 'RedisCluster::'),
    ...words('_continuum _distributor _function _hosts _instance _target', 'RedisArray::'),
    'Redis::__construct',
], strcasecmp(...));
// Wrapped, and tested by themselves.
$takesItsTurn = array_diff($names, $neverReaches, words('Redis::close Redis::__destruct RedisCluster::close'));
$of = fn ($class, $list) => array_filter($list, fn ($name) => str_starts_with($name, "$class::"));
$classes = words('Redis RedisArray RedisSentinel RedisCluster');
same([], array_diff($names, ...array_map(fn ($class) => $of($class, $names), $classes)), 'of an unknown class');

// The server never answers, so the first call keeps the turn. The others are cancelled before they get it.
$server = stream_socket_server('tcp://127.0.0.1:0');
$port = portOf($server);
$redis = new Redis();
$redis->connect('127.0.0.1', $port);
$array = new RedisArray(["127.0.0.1:$port"], ['lazy_connect' => true]);
$sentinel = phpversion('redis') < 6 ? new RedisSentinel('127.0.0.1', $port) : new RedisSentinel(['host' => '127.0.0.1', 'port' => $port]);
$cluster = (new ReflectionClass(RedisCluster::class))->newInstanceWithoutConstructor();
$firstCalls = [
    [$redis, fn () => $redis->get('key')],
    [$array, fn () => $array->get('key')],
    [$sentinel, fn () => $sentinel->masters()],
    [$cluster, fn () => $cluster->__construct(null, ["127.0.0.1:$port"])],
];
foreach ($firstCalls as [$client, $call]) {
    $holder = spawn($call);
    $peer = stream_socket_accept($server);
    $received = fn () => stream_socket_recvfrom($peer, 4096, STREAM_PEEK);
    holds($received() !== '');
    noneReaches($of($client::class, $neverReaches), [$client], fn () => withoutSwitching($received));
    $own = $of($client::class, $takesItsTurn);
    $tasks = array_map(fn ($name) => spawn(attempt(...), $name, [$client, 'host' => '127.0.0.1', 'port' => $port]), array_combine($own, $own));
    delay(0.02);
    same('', implode(' ', array_keys(array_filter($tasks, fn ($task) => $task->isDone()))), 'did not take its turn');
    array_map(fn ($task) => $task->cancel(), [...$tasks, $holder]);
    // Those that undo something go ahead when cancelled, on a new connection.
    $answerer = spawn(function () use ($server) {
        while (true) {
            fwrite($peers[] = stream_socket_accept($server, 100), str_repeat("+OK\r\n", 10));
        }
    });
    eventually(fn () => $holder->isDone() && !array_filter($tasks, fn ($task) => !$task->isDone()));
    $answerer->cancel();
    suspend();
}
echo "ok\n";
?>
--EXPECT--
ok
