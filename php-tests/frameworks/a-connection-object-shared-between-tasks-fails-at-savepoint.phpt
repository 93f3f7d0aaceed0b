--TEST--
A connection object shared between tasks fails at savepoint
--FILE--
<?php

use function Async\await;
use function Async\spawn;

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/Framework.php';

Database::all(Framework::both('fw_shared', function (Framework $app) {
    $app->transaction(function ($shared) use ($app) {
        $app->insert(1);
        $failure = await(spawn(fn () => throws(Exception::class, $shared->beginTransaction(...))));
        holds(str_contains($failure->getMessage(), 'SAVEPOINT in a task that has no transaction'), $failure->getMessage());
    });
    same([[1], 0], [$app->committed(), $app->depth()]);
}));
echo "ok\n";
?>
--EXPECT--
ok
