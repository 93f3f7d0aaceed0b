--TEST--
A FiberLocal is each task's own
--SKIPIF--
<?php
require __DIR__ . '/skip.inc';
?>
--FILE--
<?php

use Async\Mutex;
use Revolt\EventLoop\FiberLocal;

use function Async\suspend;

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/event-loops.php';

$local = new FiberLocal(fn () => 'new');
$local->set('main');
$use = fn ($value) => [$local->get(), $local->set($value), suspend(), Amp\delay(0), $local->get()];
$expected = [['new', null, null, null, 0], ['new', null, null, null, 1]];
same($expected, concurrently(2, $use));
same($expected, Amp\Future\await([Amp\async($use, 0), Amp\async($use, 1)]));
same(['main', 'new'], [$local->get(), Amp\async(fn () => [$local->set('future'), inTask($local->get(...))][1])->await()]);

// A value goes with its task.
same(null, inTask(fn () => [$local->set($value = new stdClass()), WeakReference::create($value)][1])->get());

// AMPHP's synchronized() lets a caller past the lock if its FiberLocal says that it holds it.
[$mutex, $holdsLock, $log] = [new Mutex(), new FiberLocal(fn () => false), new ArrayObject()];
concurrently(2, function (int $number) use ($mutex, $holdsLock, $log) {
    $holdsLock->get() || $mutex->lock();
    [$holdsLock->set(true), $log[] = $number, suspend(), $log[] = $number, $holdsLock->unset(), $mutex->unlock()];
});
same([0, 0, 1, 1], $log->getArrayCopy());

// Revolt's own class is in use before the bridge is loaded.
same([0, '[[0,1],"main"]'], script('require getenv("EVENT_LOOPS_VENDOR") . "/autoload.php";
$local = new Revolt\EventLoop\FiberLocal(fn () => null);
$local->set("main");
require ' . var_export(__DIR__ . '/../support/event-loops.php', true) . ';
echo json_encode([concurrently(2, fn ($number) => [$local->set($number), Async\suspend(), $local->get()][2]), $local->get()]);'));
echo "ok\n";
?>
--EXPECT--
ok
