--TEST--
A task that is cancelled while it fetches its insert id or its settings from another task's connection leaves that connection open
--FILE--
<?php

use function Async\delay;
use function Async\spawn;

require __DIR__ . '/sessions.inc';

/** It has two connections, and a round trip takes that long. */
function slowPdo(Database $db, float $latency)
{
    [$proxy, $slow] = $db->proxied($latency);
    $pdo = $slow->pooled(2);
    concurrently(2, fn () => $pdo->query($db->sleep(0.01))->fetchAll());
    return [$proxy, $pdo];
}

function cancelAfter(float $seconds, Async\Task $task)
{
    delay($seconds);
    $task->cancel();
    throws(Async\CancelledException::class, $task->await(...));
}

$trip = slack(0.05);

Database::each('pgsql', function (Database $db) use ($trip) {
    $db->table('spared');
    [$proxy, $pdo] = slowPdo($db, $trip);
    [$inserted, $taken] = [new Async\Deferred(), new Async\Deferred()];
    $asker = spawn(function () use ($pdo, $inserted, $taken) {
        $inserted->complete($pdo->exec('insert into spared (v) values (1)'));
        $taken->await();
        $pdo->lastInsertId();
        delay(60);
    });
    $inserted->await();
    // A ping takes the connection, and leaves the id there.
    $other = spawn(function () use ($pdo, $taken) {
        $taken->complete();
        return [$pdo->ping(), scalar($pdo, "select 'served'")];
    });
    cancelAfter(1.5 * $trip, $asker);
    same([true, 'served'], $other->await());
});

Database::each('pgsql mysql', function (Database $db) use ($trip) {
    [$proxy, $pdo] = slowPdo($db, $trip);
    inTask(function () use ($db, $pdo, $trip) {
        $pdo->beginTransaction();
        $pdo->query($db->pick("select set_config('app.tenant', lower('ACME'), false)", "set @tenant = lower('ACME')"))->fetchAll();
        $read = fn () => scalar($pdo, $db->pick("select current_setting('app.tenant')", 'select @tenant'));
        cancelAfter(0.5 * $trip, Async\daemon($read));
        same(['acme', true], [$read(), $pdo->commit()]);
    });
});
echo "ok\n";
?>
--EXPECT--
ok
