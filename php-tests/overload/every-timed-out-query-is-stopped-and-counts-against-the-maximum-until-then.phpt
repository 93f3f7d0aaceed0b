--TEST--
Every timed-out query is stopped and counts against the maximum until then
--FILE--
<?php

use function Async\awaitAll;
use function Async\delay;
use function Async\spawn;
use function Async\timeout;

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $db) {
    $db->table('contended');
    $db->admin()->exec('insert into contended (v) values (0)');
    ($locker = $db->plain())->beginTransaction();
    $locker->exec('update contended set v = 0');
    [, $far] = $db->proxied(0.08);
    [$pdo, $end, $most] = [$far->pooled(40), microtime(true) + 3, 0];
    $tasks = array_map(fn () => spawn(function () use ($pdo, $end) {
        while (microtime(true) < $end && $pdo->ping()) {
            throws(Async\TimeoutException::class, fn () => timeout(0.3, fn () => $pdo->exec('update contended set v = v + 1')));
        }
    }), range(1, 40));
    for (; microtime(true) < $end; delay(0.05)) {
        $most = max($most, $db->running('update contended set v = v'));
    }
    awaitAll(...$tasks);
    holds($most > 0 && $most <= 40, "$most queries ran at once");
    eventually(fn () => $db->running('update contended set v = v') === 0, 20);
    $locker->rollBack();
    same([0], $db->column('select v from contended for update'));
});
echo "ok\n";
?>
--EXPECT--
ok
