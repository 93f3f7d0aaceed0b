<?php

// 64 tasks read one key from Redis: CONTENDER PORT CONNECTIONS SECONDS. Prints the commands a second.

declare(strict_types=1);

function measure(string $contender, string $port, string $size, string $duration): void
{
    $pool = $contender === 'ours'
        ? Async\Pool::redis(['port' => $port], (int) $size)
        : new Swoole\Database\RedisPool((new Swoole\Database\RedisConfig())->withPort((int) $port), (int) $size);
    [$take, $give] = $pool instanceof Async\Pool ? [$pool->acquire(...), $pool->release(...)] : [$pool->get(...), $pool->put(...)];
    $count = 0;
    $run = function (float $seconds) use ($contender, $take, $give, &$count): float {
        [$count, $start] = [0, microtime(true)];
        $tasks = array_fill(0, 64, function () use ($take, $give, $start, $seconds, &$count): void {
            for (; microtime(true) < $start + $seconds || $count === 0; $count++) {
                /** @var Redis $redis */
                $redis = $take();
                $redis->get('bench');
                $give($redis);
            }
        });
        $contender === 'ours' ? Async\awaitAll(...array_map(Async\spawn(...), $tasks)) : Swoole\Coroutine\batch($tasks);
        return $count / (microtime(true) - $start);
    };
    $run(floatval($duration) / 10);
    echo $run(floatval($duration));
}

$argv[1] === 'swoole' ? Swoole\Coroutine\run(fn () => measure($argv[1], $argv[2], $argv[3], $argv[4])) : measure($argv[1], $argv[2], $argv[3], $argv[4]);
