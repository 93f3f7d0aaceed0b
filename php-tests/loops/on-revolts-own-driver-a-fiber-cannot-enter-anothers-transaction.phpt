--TEST--
On Revolt's own driver a fiber cannot enter another's transaction
--SKIPIF--
<?php
require __DIR__ . '/skip.inc';
?>
--FILE--
<?php

use Revolt\EventLoop;

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/event-loops.php';

$which = fn (string $before) => script("require getenv('EVENT_LOOPS_VENDOR') . '/autoload.php'; $before
    require '" . __DIR__ . "/../support/event-loops.php'; echo (new ReflectionObject(Revolt\\EventLoop::getDriver()))->getShortName();")[1];
same('Driver', $which(''));
same('StreamSelectDriver', $which('putenv("REVOLT_DRIVER=" . Revolt\EventLoop\Driver\StreamSelectDriver::class);'));
same('StreamSelectDriver', $which('Revolt\EventLoop::setDriver(new Revolt\EventLoop\Driver\StreamSelectDriver());'));

EventLoop::setDriver(new EventLoop\Driver\StreamSelectDriver());
Database::servers(function (Database $db) {
    $db->table('strangers');
    $pdo = $db->pooled(2);
    $insert = $pdo->prepare('insert into strangers (v) values (?)');
    $intrude = function () use ($pdo, $insert) {
        $calls = [fn () => $insert->execute([9]), fn () => $pdo->query('select 1'), $pdo->beginTransaction(...), $pdo->commit(...), $pdo->rollBack(...), $pdo->resetSession(...)];
        array_map(fn ($call) => throws(PDOException::class, $call, 'Async\Bridge\Revolt\Driver'), $calls);
    };
    $transaction = function (Closure $meanwhile) use ($pdo, $insert) {
        $pdo->beginTransaction();
        $meanwhile();
        $insert->execute([1]);
        $pdo->commit();
    };
    $transaction(fn () => Amp\async($intrude)->await());
    Amp\async($transaction, fn () => Amp\async($intrude)->await())->await();
    $future = Amp\async($transaction, fn () => Amp\delay(0.05));
    Amp\delay(0);
    $intrude();
    $future->await();

    // A Fiber that the transaction's own starts is part of it, and so is any Fiber without Revolt.
    Amp\async($transaction, fn () => (new Fiber($insert->execute(...)))->start([1]))->await();
    ($own = new Fiber($transaction))->start(Fiber::suspend(...));
    $insert->execute([1]);
    (new Fiber($insert->execute(...)))->start([1]);
    $own->resume();
    Amp\async($insert->execute(...), [1])->await();
    same(array_fill(0, 9, 1), array_map(intval(...), $db->column('select v from strangers')));
});
// PHP would abandon the cycles of that driver, and valgrind report them.
EventLoop::run();
EventLoop::setDriver(new Async\Bridge\Revolt\Driver());
echo "ok\n";
?>
--EXPECT--
ok
