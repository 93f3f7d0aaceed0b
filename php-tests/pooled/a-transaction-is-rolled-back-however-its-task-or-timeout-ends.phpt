--TEST--
A transaction is rolled back however its task or timeout ends
--FILE--
<?php

use Async\Task;
use Async\TimeoutException;

use function Async\await_all;
use function Async\delay;
use function Async\spawn;
use function Async\timeout;

require __DIR__ . '/../support/init.php';

Database::all(function (Database $db) {
    $db->table('forgotten');
    $pdo = $db->pooled(1);
    $write = fn () => [$pdo->exec('begin'), $pdo->exec('insert into forgotten (v) values (1)')];
    $ends = [fn () => null, fn () => throw new Exception(), fn () => [Task::current()->cancel(), delay(1)]];
    foreach ($ends as $end) {
        await_all([spawn(fn () => [$write(), $end()])]);
        same(['1 0 0 1 0', 0], [stats($pdo->getPool()), scalar($pdo, 'select count(*) from forgotten')]);
    }

    foreach (array_filter([fn () => delay(20), $db->driver === 'sqlite' ? null : fn () => $pdo->query($db->sleep(20))]) as $stall) {
        throws(TimeoutException::class, fn () => timeout(slack(0.1), fn () => [$write(), $stall()]));
        $pdo->exec('insert into forgotten (v) values (2)');
        same([2], $db->column('select distinct v from forgotten'));
    }

    $pdo->beginTransaction();
    throws(TimeoutException::class, fn () => timeout(0.001, fn () => delay(1)));
    same(true, $pdo->inTransaction(), 'one begun outside stays');
    $pdo->exec('delete from forgotten');
    unset($pdo, $write, $stall);
    same([2], $db->column('select distinct v from forgotten'));
});
echo "ok\n";
?>
--EXPECT--
ok
