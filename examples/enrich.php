<?php

// Reads rows, asks an HTTP service about each, twenty at a time, and writes the answers in batches.
// SIGTERM or SIGINT stops it once the answers so far are written, and the next run goes on with the rest.
// Settings: DB_DSN, DB_USER, DB_PASSWORD, and SERVICE_URL, to which each row's name is appended.
// It works on the PostgreSQL table: create table customers (id serial primary key, name text not null, answer text)

declare(strict_types=1);

use Async\Channel;
use Async\TimeoutException;

use function Async\async;
use function Async\channel;
use function Async\dumpOn;
use function Async\eachConcurrent;
use function Async\shutdownOn;
use function Async\spawn;
use function Async\timeout;

const BATCH = 100;

function prepare(PDO $db, string $sql): PDOStatement
{
    return $db->prepare($sql) ?: throw new RuntimeException("Cannot prepare $sql");
}

/** @return Generator<int, string> the names that have no answer yet, by their ids */
function unanswered(PDO $db): Generator
{
    $page = prepare($db, 'select id, name from customers where answer is null and id > ? order by id limit 500');
    $last = 0;
    while ($last !== null) {
        $page->execute([$last]);
        /** @var array<int, string> $names */
        $names = $page->fetchAll(PDO::FETCH_KEY_PAIR);
        yield from $names;
        $last = array_key_last($names);
    }
}

function ask(string $url): ?string
{
    $request = curl_init($url);
    curl_setopt_array($request, [CURLOPT_RETURNTRANSFER => true, CURLOPT_FAILONERROR => true]);
    try {
        $answer = timeout(10, fn (): string|bool => curl_exec($request));
    } catch (TimeoutException) {
        return null;
    }
    return is_string($answer) ? $answer : null;
}

/** @param Channel<array{id: int, answer: string}> $answers */
function store(PDO $db, Channel $answers): int
{
    $update = prepare($db, 'update customers c set answer = b.answer from json_to_recordset(?) as b (id int, answer text) where c.id = b.id');
    $count = 0;
    foreach ($answers as $first) {
        // What has piled up during the last write goes into one batch.
        $batch = [$first];
        while (count($answers) > 0 && count($batch) < BATCH) {
            $batch[] = $answers->recv();
        }
        $update->execute([json_encode($batch, JSON_THROW_ON_ERROR | JSON_INVALID_UTF8_SUBSTITUTE)]);
        $count += count($batch);
    }
    return $count;
}

$service = getenv('SERVICE_URL') ?: throw new RuntimeException('Set SERVICE_URL, such as http://localhost:8080/hello/');
$db = new PDO(getenv('DB_DSN') ?: 'pgsql:host=127.0.0.1', getenv('DB_USER') ?: null, getenv('DB_PASSWORD') ?: null, [
    PDO::ATTR_POOL_ENABLED => true,
    PDO::ATTR_POOL_MAX => 2,
]);

// The writer is outside the scope that the signal cancels. If it fails, the closed channel stops the others.
/** @var Channel<array{id: int, answer: string}> $answers */
$answers = channel(BATCH);
$writer = spawn(function () use ($db, $answers): int {
    try {
        return store($db, $answers);
    } finally {
        $answers->close();
    }
})->named('writer');

try {
    /** @var true|null $isComplete */
    $isComplete = async(function () use ($db, $service, $answers): bool {
        shutdownOn(SIGTERM, SIGINT);
        dumpOn(SIGQUIT);
        eachConcurrent(unanswered($db), function (string $name, int $id) use ($service, $answers): void {
            $answer = ask($service . rawurlencode($name));
            $answer === null ? error_log("No answer for customer $id") : $answers->send(['id' => $id, 'answer' => $answer]);
        }, limit: 20);
        return true;
    });
} finally {
    $answers->close();
    $count = $writer->await();
}
echo $isComplete ? 'Finished' : 'Stopped', " after $count answers\n";
