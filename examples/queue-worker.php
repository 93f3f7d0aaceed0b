<?php

// Works off a PostgreSQL table of jobs, several at a time. SIGTERM or SIGINT lets the running jobs finish, and then stops it.
// Settings: QUEUE_DSN, QUEUE_USER, QUEUE_PASSWORD, QUEUE_TABLE (jobs), QUEUE_WORKERS (4), QUEUE_TIMEOUT (30 seconds a job).
// Add a job with: insert into jobs (payload) values ('{"seconds": 0.5}')

declare(strict_types=1);

use Async\Context;

use function Async\async;
use function Async\delay;
use function Async\dumpOn;
use function Async\shield;
use function Async\shutdownOn;
use function Async\spawn;
use function Async\timeout;

const POLL_SECONDS = 0.2;

/** Stands in for real work, such as an HTTP request. */
function handle(string $payload): void
{
    delay(json_decode($payload, true, flags: JSON_THROW_ON_ERROR)['seconds'] ?? throw new UnexpectedValueException('No seconds given'));
}

/** Returns whether there was a job. Its row stays locked while it runs, so a crash puts it back in the queue. */
function workOne(PDO $db, string $table, float $limit): bool
{
    $db->beginTransaction();
    try {
        $job = $db->query("select id, payload from $table where state = 'ready' order by id limit 1 for update skip locked")->fetch();
        if ($job === false) {
            return false;
        }
        try {
            timeout($limit, fn () => handle($job['payload']));
            [$state, $error] = ['done', null];
        } catch (Throwable $failure) {
            [$state, $error] = ['failed', $failure->getMessage()];
        }
        $db->prepare("update $table set state = ?, error = ? where id = ?")->execute([$state, $error, $job['id']]);
        $db->commit();
        echo "Job {$job['id']} $state\n";
        return true;
    } finally {
        if ($db->inTransaction()) {
            $db->rollBack();
        }
    }
}

$dsn = getenv('QUEUE_DSN') ?: throw new RuntimeException('Set QUEUE_DSN, such as pgsql:host=localhost;dbname=app');
$table = '"' . str_replace('"', '""', getenv('QUEUE_TABLE') ?: 'jobs') . '"';
$workers = (int) (getenv('QUEUE_WORKERS') ?: 4);
$limit = (float) (getenv('QUEUE_TIMEOUT') ?: 30);

$db = new PDO($dsn, getenv('QUEUE_USER') ?: null, getenv('QUEUE_PASSWORD') ?: null, [PDO::ATTR_POOL_ENABLED => true, PDO::ATTR_POOL_MAX => $workers]);
$db->exec("create table if not exists $table (id bigserial primary key, payload jsonb not null, state text not null default 'ready', error text)");

$work = function () use ($db, $table, $limit): void {
    while (!Context::isCancelled()) {
        try {
            // The shield lets a job that has begun finish after the signal.
            if (shield(fn (): bool => workOne($db, $table, $limit))) {
                continue;
            }
        } catch (PDOException $failure) {
            echo "Trying again after: {$failure->getMessage()}\n";
        }
        delay(POLL_SECONDS);
    }
};

async(function () use ($work, $workers): void {
    shutdownOn(SIGTERM, SIGINT);
    dumpOn(SIGQUIT);
    foreach (range(1, $workers) as $number) {
        spawn($work)->named("worker $number");
    }
    echo "Started $workers workers\n";
});
echo "Stopped\n";
