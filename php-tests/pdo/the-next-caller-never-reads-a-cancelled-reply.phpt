--TEST--
The next caller never reads a cancelled reply
--FILE--
<?php

use Async\CancelledException;
use Async\TimeoutException;

use function Async\await_all;
use function Async\delay;
use function Async\spawn;
use function Async\timeout;

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    [, $slow] = $db->proxied(slack(0.004));
    $db->table('cancelled');
    $pool = $slow->pool(1);
    $pooled = $slow->pooled(1);
    $reached = [];
    $body = function (PDO $pdo) use (&$reached) {
        try {
            $step = 'begin';
            $pdo->beginTransaction();
            $step = 'query';
            $pdo->query("select 'stale'")->fetchAll();
            $step = 'commit';
            $pdo->commit();
        } catch (CancelledException) {
            $reached[$step] = true;
        }
    };
    foreach ([$pool->with(...), fn ($body) => $body($pooled)] as $use) {
        for ($after = 0; $after < slack(0.04); $after += slack(0.001)) {
            $task = spawn($use, $body);
            delay($after);
            $task->cancel();
            await_all([$task]);
            same("fresh $after", $use(fn (PDO $pdo) => scalar($pdo, "select 'fresh $after'")));
        }
    }
    holds(isset($reached['query']), 'the query, with which the BEGIN travels, was interrupted');
    throws(TimeoutException::class, fn () => timeout(0.002, $slow->plain(...)));
});
echo "ok\n";
?>
--EXPECT--
ok
