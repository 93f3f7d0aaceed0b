<?php

// Offers 50 ms queries under a timeout of 0.5 s to a pooled PDO with 10 connections: CONTENDER DSN USER PASSWORD RATE BURST SECONDS.
// BURST is the rate during the second sixth of that time. With the rate 0, sixteen tasks loop over 1 ms queries on 2 connections instead.

declare(strict_types=1);

require __DIR__ . '/../php-tests/support/overload.php';

/** @param list<float> $seconds */
function describeLatency(array $seconds): string
{
    $mean = array_sum($seconds) / count($seconds);
    return sprintf('mean %6.1f ms, median %6.1f ms, 99%% %6.1f ms', 1e3 * $mean, 1e3 * percentile($seconds, 0.5), 1e3 * percentile($seconds, 0.99));
}

function sleepOn(PDO $pdo, float $seconds): void
{
    $pdo->query($pdo->getAttribute(PDO::ATTR_DRIVER_NAME) === 'pgsql' ? "select pg_sleep($seconds)" : "select sleep($seconds)");
}

function loop(PDO $pdo, float $duration): string
{
    $end = microtime(true) + $duration;
    /** @var ArrayObject<int, float> $seconds */
    $seconds = new ArrayObject();
    $work = function () use ($pdo, $end, $seconds): void {
        do {
            $start = microtime(true);
            sleepOn($pdo, 0.001);
            $seconds->append(microtime(true) - $start);
        } while (microtime(true) < $end);
    };
    Async\awaitAll(...array_map(fn (int $_): Async\Task => Async\spawn($work), range(1, 16)));
    return sprintf('%4.0f a second, %s', count($seconds) / $duration, describeLatency(array_values($seconds->getArrayCopy())));
}

/** Leaves the asking session out. */
function countSessions(PDO $admin): int
{
    $sessions = $admin->getAttribute(PDO::ATTR_DRIVER_NAME) === 'pgsql' ? "pg_stat_activity where backend_type = 'client backend'" : 'information_schema.processlist';
    $result = $admin->query("select count(*) - 1 from $sessions");
    return $result instanceof PDOStatement ? (int) $result->fetchColumn() : throw new RuntimeException('Cannot count the sessions');
}

function overload(PDO $pdo, PDO $admin, int $rate, int $burst, float $duration): string
{
    $most = 0;
    $watcher = Async\spawn(function () use ($admin, &$most): void {
        while (true) {
            $most = max($most, countSessions($admin));
            Async\delay(0.05);
        }
    });
    $successes = offer(fn (): mixed => sleepOn($pdo, 0.05), fn (float $at): int => (int) (6 * $at / $duration) === 1 ? $burst : $rate, $duration, 0.5);
    $watcher->cancel();
    /** @var callable(): Async\Pool $getPool */
    $getPool = [$pdo, 'getPool'];
    $counts = sprintf('%d connects, at most %d sessions', (int) $getPool()->stats()['created'], $most);
    return sprintf('%4.0f a second, %s, %s', rateOf($successes, $duration / 3, $duration), describeLatency(array_values(array_column($successes, 1))), $counts);
}

[, , $dsn, $user, $password, $rate, $burst, $duration] = $argv ?? throw new RuntimeException('Run this from the command line');
$size = (int) $rate > 0 ? 10 : 2;
$option = fn (string $name): int => (int) constant("PDO::ATTR_POOL_$name");
$pdo = new PDO($dsn, $user, $password, [$option('ENABLED') => true, $option('MIN') => $size, $option('MAX') => $size]);
echo (int) $rate > 0 ? overload($pdo, new PDO($dsn, $user, $password), (int) $rate, (int) $burst, floatval($duration)) : loop($pdo, floatval($duration) / 2);
