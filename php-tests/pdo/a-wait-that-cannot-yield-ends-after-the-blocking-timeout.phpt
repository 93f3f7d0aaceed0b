--TEST--
A wait that cannot yield ends after the blocking timeout
--INI--
async_pool.blocking_timeout=0.2
--FILE--
<?php

use function Async\await_all;
use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

Database::all(function (Database $db) {
    $db->table('blocked');
    $db->admin()->exec('insert into blocked (v) values (1)');
    [$holder, $blocked] = [$db->plain(), $db->plain()];
    $locked = new ArrayObject();
    $task = spawn(fn () => [$holder->beginTransaction(), $locked[] = $holder->exec('update blocked set v = 2'), delay(20)]);
    eventually(fn () => count($locked) === 1);
    same(1, withoutSwitching(fn () => scalar($blocked, 'select 1')));
    within(2, fn () => throws(Error::class, fn () => withoutSwitching(fn () => $blocked->exec('update blocked set v = 3')), 'async_pool.blocking_timeout'));
    $task->cancel();
    await_all([$task]);
});
echo "ok\n";
?>
--EXPECT--
ok
