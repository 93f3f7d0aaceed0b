<?php

// Fifty tasks share four Redis connections.
//
//     REDIS_HOST=127.0.0.1 REDIS_PORT=6379 php examples/redis-pool.php

declare(strict_types=1);

use Async\Pool;

use function Async\mapConcurrent;

$pool = Pool::redis(['host' => getenv('REDIS_HOST') ?: '127.0.0.1', 'port' => getenv('REDIS_PORT') ?: 6379, 'timeout' => 2.0], max: 4);

$key = 'example:visits:' . bin2hex(random_bytes(4));
$visit = fn (): int => $pool->with(fn (Redis $redis): int => $redis->incr($key));
$visits = max(mapConcurrent(range(1, 50), $visit, limit: 50));

$pool->with(fn (Redis $redis): int => $redis->del($key));
echo "$visits visits over {$pool->stats()['created']} connections\n";
$pool->close();
