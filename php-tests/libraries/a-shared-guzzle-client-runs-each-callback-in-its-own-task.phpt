--TEST--
A shared Guzzle client runs each callback in its own task
--FILE--
<?php

use Async\Task;

use function Async\await;
use function Async\delay;
use function Async\spawn;

require __DIR__ . '/init.inc';

$url = httpServer();
$shared = fn () => new GuzzleHttp\Client(['proxy' => '']);
Database::each('sqlite', function (Database $db) use ($url, $shared) {
    $pdo = $db->pooled();
    $where = fn () => [Task::current()->getId(), $pdo->inTransaction()];
    $finishInTransaction = function ($client) use ($pdo, $url) {
        $pdo->beginTransaction();
        $client->getAsync("$url/0.05/other")->wait();
        $pdo->rollBack();
    };

    // Another task finishes the transfer: one that succeeds, one that starts late, and one that fails.
    foreach ([[], ['delay' => 5], ['on_headers' => fn () => throw new Exception('refused')]] as $options) {
        $client = $shared();
        $other = spawn($finishInTransaction, $client);
        $promise = $client->getAsync("$url/0.01/main", $options)->then($where, $where);
        await($other);
        same([0, false], $promise->wait());

        $finished = new Async\Deferred();
        $own = spawn(function () use ($client, $url, $options, $where, $finished) {
            $promise = $client->getAsync("$url/0.01/own", $options)->then($where, $where);
            $finished->await();
            return $promise->wait();
        });
        inTask($finishInTransaction, $client);
        $finished->complete(null);
        same([$own->getId(), false], await($own));
    }

    // The task that made the request has ended.
    $client = $shared();
    $promise = inTask(fn () => $client->getAsync("$url/0.01/gone")->then($where));
    inTask($finishInTransaction, $client);
    same(false, $promise->wait()[1]);
});

$client = $shared();
concurrently(8, function (int $number) use ($url, $client) {
    $task = Task::current();
    delay($number * 0.007);
    $get = fn ($part) => $client->getAsync("$url/0.02/$number$part")->then(fn ($response) => [(string) $response->getBody(), Task::current()]);
    $chained = $get('b')->then(fn ($first) => $get('c')->then(fn ($second) => [$first, $second]));
    same([["{$number}a", $task], [["{$number}b", $task], ["{$number}c", $task]]], GuzzleHttp\Promise\Utils::unwrap([$get('a'), $chained]));
});
echo "ok\n";
?>
--EXPECT--
ok
