--TEST--
Each future has its own transaction while queries overlap and timers tick
--SKIPIF--
<?php
require __DIR__ . '/skip.inc';
?>
--INI--
async_pool.log_mistakes=0
--FILE--
<?php

use Async\Task;
use Revolt\EventLoop;

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/event-loops.php';

Database::servers(function (Database $db) {
    $db->table('futures');
    [$pdo, $ticks] = [$db->pooled(10), new ArrayObject()];
    $ticker = EventLoop::repeat(0.01, fn () => $ticks->append(1));
    $work = function (int $number) use ($pdo, $db) {
        $pdo->beginTransaction();
        $pdo->exec("insert into futures (v) values ($number)");
        Amp\delay(0.01);
        $pdo->query($db->sleep(0.3));
        $number % 2 ? $pdo->rollBack() : $pdo->commit();
        return Task::current()->getId();
    };
    $ids = within(2, fn () => Amp\Future\await(array_map(fn ($number) => Amp\async($work, $number), range(0, 9))));
    same([10, [0, 2, 4, 6, 8]], [count(array_unique($ids)), array_map(intval(...), $db->column('select v from futures order by v'))]);
    holds(count($ticks) >= 5, count($ticks) . ' ticks');

    // They also tick while the main script is in a query of its own.
    $ticks->exchangeArray([]);
    $pdo->query($db->sleep(0.3));
    holds(count($ticks) >= 5, count($ticks) . ' ticks');
    EventLoop::cancel($ticker);

    // What one callback leaves behind does not reach the next, and run() waits for a callback that is in a query.
    $seen = new ArrayObject();
    EventLoop::defer(fn () => $seen->append($pdo->beginTransaction()));
    EventLoop::defer(fn () => $seen->append($pdo->inTransaction()));
    EventLoop::defer(fn () => $seen->append((bool) $pdo->query($db->sleep(0.1))));
    EventLoop::run();
    same([3, 1, 0], [count($seen), count(array_filter((array) $seen, fn ($value) => !$value)), $pdo->getPool()->activeCount()]);

    // A Fiber of the script's own, as Workerman makes them, keeps its transaction across a suspension.
    $db->table('futures');
    foreach ([1, 2] as $number) {
        EventLoop::defer(fn () => (new Fiber(function () use ($work, $number) {
            Amp\delay(0.001);
            $work($number);
        }))->start());
    }
    EventLoop::run();
    same([2], array_map(intval(...), $db->column('select v from futures')));
});
echo "ok\n";
?>
--EXPECT--
ok
