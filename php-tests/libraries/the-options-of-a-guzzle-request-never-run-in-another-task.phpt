--TEST--
The options of a Guzzle request never run in another task
--FILE--
<?php

use Async\Context;
use Async\Deferred;
use Async\Task;
use GuzzleHttp\Client;
use GuzzleHttp\Exception\RequestException;
use GuzzleHttp\Psr7\FnStream;
use GuzzleHttp\Psr7\Utils;

use function Async\{await, spawn, suspend};

require __DIR__ . '/init.inc';

$url = httpServer();
Database::each('sqlite', function (Database $db) use ($url) {
    $pdo = $db->pooled();
    // Guzzle's wait() finishes all of the client's transfers.
    $finishAll = fn (Client $client) => inTask(fn () => Context::withValue('user', 'other', function () use ($client, $pdo, $url) {
        [$pdo->beginTransaction(), date_default_timezone_set('America/Lima')];
        $client->getAsync("$url/0/other")->wait();
        [$pdo->rollBack(), date_default_timezone_set('UTC')];
    }));
    $seen = new ArrayObject();
    $note = fn (string $name) => $seen[$name] = [Context::value('user'), date('e'), $pdo->inTransaction(), Task::current()->getId()];
    $request = function (Client $client) use ($url, $note) {
        $sink = Utils::streamFor();
        date_default_timezone_set('Asia/Tokyo');
        $promise = $client->getAsync("$url/0/text", [
            'on_stats' => fn ($stats) => [$note('on_stats'), $stats->getResponse()->getBody()->getContents()],
            'progress' => fn () => $note('progress'),
            'on_headers' => fn () => $note('on_headers'),
            'sink' => FnStream::decorate($sink, ['write' => fn ($data) => [$note('sink'), $sink->write($data)][1]]),
        ]);
        return $promise->then(fn ($response) => [$note('then'), $response->getBody()->getContents()][1]);
    };

    // The first request of a client, and a later one.
    $client = new Client(['proxy' => '']);
    foreach ([1, 2] as $round) {
        $finished = new Deferred();
        $own = spawn(fn () => Context::withValue('user', 'own', function () use ($request, $client, $finished) {
            $promise = $request($client);
            $finished->await();
            return [$promise->wait(), date_default_timezone_set('UTC')][0];
        }));
        $finishAll($client);
        $finished->complete();
        same('text', await($own));
        $calls = $seen->exchangeArray([]);
        same(['on_headers', 'sink', 'progress', 'on_stats', 'then'], array_keys($calls));
        foreach ($calls as $name => [$user, $zone, $isInTransaction, $task]) {
            same(['own', 'Asia/Tokyo', false], [$user, $zone, $isInTransaction], $name);
            same(!in_array($name, ['on_headers', 'sink']), $task === $own->getId(), $name);
        }
    }

    // The task that made the request has ended.
    $promise = inTask(fn () => [$request($client), date_default_timezone_set('UTC')][0]);
    $finishAll($client);
    same(['text', 5], [$promise->wait(), count($seen)]);
    foreach ($seen as $name => [$user, $zone, $isInTransaction]) {
        same([null, 'Asia/Tokyo', false], [$user, $zone, $isInTransaction], $name);
    }

    // What a callback throws reaches its own task.
    $promise = $client->getAsync("$url/0/text", ['on_stats' => fn () => throw new DomainException()]);
    $finishAll($client);
    throws(DomainException::class, $promise->wait(...));
    $promise = $client->getAsync("$url/0/text", ['on_headers' => fn () => throw new DomainException()]);
    $finishAll($client);
    same(DomainException::class, throws(RequestException::class, $promise->wait(...))->getPrevious()::class);
});

// No task is left behind, also by a request that is cancelled.
(new Client(['proxy' => '']))->getAsync("$url/0/text", ['on_headers' => fn () => null])->cancel();
gc_collect_cycles();
suspend();
same([], array_filter(Async\tasks(), fn (Task $task) => $task !== Task::current()));
echo "ok\n";
?>
--EXPECT--
ok
