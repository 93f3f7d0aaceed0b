<?php

// Fifty tasks share four Redis connections.
//
//     REDIS_HOST=127.0.0.1 REDIS_PORT=6379 php examples/redis-pool.php

declare(strict_types=1);

use Async\Pool;

use function Async\awaitAll;
use function Async\spawn;

$pool = new Pool(
    factory: function (): Redis {
        $redis = new Redis();
        $redis->connect(getenv('REDIS_HOST') ?: '127.0.0.1', (int) (getenv('REDIS_PORT') ?: 6379), 2.0);
        return $redis;
    },
    max: 4,
    // A connection whose ping returns false or throws is replaced before a task gets it.
    ping: fn (Redis $redis): bool => $redis->ping() !== false,
    close: fn (Redis $redis): bool => $redis->close(),
);

$key = 'example:visits:' . bin2hex(random_bytes(4));
$tasks = [];
for ($i = 0; $i < 50; $i++) {
    $tasks[] = spawn(fn (): int => $pool->with(fn (Redis $redis): int => $redis->incr($key)));
}
$visits = max(awaitAll(...$tasks));

$pool->with(fn (Redis $redis): int => $redis->del($key));
echo "$visits visits over {$pool->stats()['created']} connections\n";
$pool->close();
