<?php

// Twenty jobs share four SQLite connections. Each holds one for 0.1 s, so together they take 0.5 s and not 2 s.

declare(strict_types=1);

use Async\Pool;

use function Async\delay;
use function Async\eachConcurrent;

$pool = Pool::pdo('sqlite:file:/demo?vfs=memdb', max: 4);
$pool->with(fn (PDO $db): int => $db->exec('create table squares (n int, square int)'));

$job = fn (int $n): bool => $pool->with(function (PDO $db) use ($n): bool {
    delay(0.1);
    return $db->prepare('insert into squares values (?, ?)')->execute([$n, $n * $n]);
});

$start = microtime(true);
eachConcurrent(range(1, 20), $job, limit: 20);

$sum = $pool->with(fn (PDO $db): int => $db->query('select sum(square) from squares')->fetchColumn());
printf("20 jobs on %d connections took %.2f s. Their squares add up to %d.\n", count($pool), microtime(true) - $start, $sum);
