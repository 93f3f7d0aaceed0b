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

// A callback that is due does not put its task's failure off, and neither does a promise without callbacks.
$handler = new GuzzleHttp\Handler\CurlMultiHandler(['select_timeout' => 0.01]);
$bare = fn () => $handler(new GuzzleHttp\Psr7\Request('GET', "$url/0.01/bare"), ['proxy' => '']);
foreach ([$bare, fn () => $bare()->then(fn () => null)] as $request) {
    within(slack(2), fn () => throws(DomainException::class, fn () => Async\async(function () use ($request, $bare) {
        $finished = new Async\Deferred();
        spawn(fn () => [$request(), $finished->await(), throw new DomainException()]);
        spawn(fn () => [$bare()->wait(), $finished->complete(null), delay(slack(4))]);
        delay(slack(4));
    })));
}

// A loop drives the handler, and the task waits for what its callback does.
$loop = spawn(function () use ($handler) {
    while (true) {
        $handler->tick();
        delay(0.002);
    }
});
$answer = new Async\Deferred();
$bare()->then(fn ($response) => $answer->complete((string) $response->getBody()));
same('bare', Async\timeout(slack(2), $answer->await(...)));
$loop->cancel();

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
