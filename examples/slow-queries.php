<?php

// Logs slow queries and long waits for a connection, each with the id of its request.
//
//     DB_DSN='pgsql:host=127.0.0.1;dbname=app' DB_USER=app DB_PASSWORD=secret php examples/slow-queries.php

declare(strict_types=1);

use Async\Context;
use Async\PoolEvent;

use function Async\eachConcurrent;

const SLOW_SECONDS = 0.25;

$db = new PDO(getenv('DB_DSN') ?: 'pgsql:host=127.0.0.1', getenv('DB_USER') ?: null, getenv('DB_PASSWORD') ?: null, [
    PDO::ATTR_POOL_ENABLED => true,
    PDO::ATTR_POOL_MIN => 1,
    PDO::ATTR_POOL_MAX => 1,
]);

$db->getPool()?->observe(function (PoolEvent $event): void {
    if ($event->seconds >= SLOW_SECONDS && in_array($event->kind, ['acquire', 'query'], true)) {
        printf("%s: %.1f s %s\n", (string) Context::value('request'), $event->seconds, $event->sql === null ? 'waiting for a connection' : "in $event->sql");
    }
});

// The second request's query is fast, but has to wait for the only connection.
$requests = ['report' => 'select pg_sleep(0.5)', 'login' => 'select 1'];
eachConcurrent($requests, fn (string $sql, string $id): int => Context::withValue('request', $id, fn (): int => (int) $db->exec($sql)), limit: 2);
