--TEST--
A task that throws is rolled back and its callbacks freed
--FILE--
<?php

use function Async\spawn;

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/Framework.php';

Database::all(Framework::both('fw_throws', function (Framework $app) {
    $task = spawn(function () use ($app, &$weak) {
        $weak = WeakReference::create($callback = fn () => throw new LogicException());
        $app->connection->beginTransaction();
        $app->isDoctrine || $app->connection->afterCommit($callback);
        $app->insert(1);
        throw new DomainException();
    });
    throws(DomainException::class, $task->await(...));
    $app->transaction(fn () => $app->insert(2));
    unset($task);
    gc_collect_cycles();
    same([[2], null], [$app->committed(), $weak->get()]);
}, max: 1));
echo "ok\n";
?>
--EXPECT--
ok
