--TEST--
A Guzzle callback runs in its own task
--FILE--
<?php

use function Async\await;
use function Async\delay;
use function Async\spawn;

require __DIR__ . '/init.inc';

$url = httpServer();
Database::each('sqlite', function (Database $db) use ($url) {
    $pdo = $db->pooled();
    $promise = fn () => GuzzleHttp\Promise\Create::promiseFor(1)->then(fn () => [Async\Task::current()->getId(), $pdo->inTransaction()]);
    $requestInTransaction = function () use ($pdo, $url) {
        $pdo->beginTransaction();
        (new GuzzleHttp\Client(['proxy' => '']))->get("$url/0.01/x");
        $pdo->rollBack();
    };
    $own = spawn(function () use ($promise) {
        $settled = $promise();
        delay(slack(0.2));
        return $settled->wait();
    });
    inTask($requestInTransaction);
    same([$own->getId(), false], await($own));

    // A promise may pass to another task, whose transaction its callback stays out of.
    $waitInTransaction = fn ($settled) => [$pdo->beginTransaction(), $settled->wait()[1], $pdo->rollBack()][1];
    same([false, false], [$waitInTransaction(inTask($promise)), inTask($waitInTransaction, $promise())]);
});
concurrently(8, function (int $number) use ($url) {
    [$client, $task] = [new GuzzleHttp\Client(['proxy' => '']), Async\Task::current()];
    $get = fn ($part) => $client->getAsync("$url/0.02/$number$part")->then(fn ($response) => [(string) $response->getBody(), Async\Task::current()]);
    same([["{$number}a", $task], ["{$number}b", $task]], GuzzleHttp\Promise\Utils::unwrap([$get('a'), $get('b')]));
});
echo "ok\n";
?>
--EXPECT--
ok
