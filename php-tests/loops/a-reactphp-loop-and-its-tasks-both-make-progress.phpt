--TEST--
A ReactPHP loop and its tasks both make progress
--SKIPIF--
<?php
require __DIR__ . '/skip.inc';
?>
--FILE--
<?php

use Async\CancelledException;
use Async\Deferred;
use Async\Task;
use React\EventLoop\Loop;

use function Async\Bridge\React\task;
use function Async\delay;

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/event-loops.php';

Database::servers(function (Database $db) {
    $db->table('promised');
    [$pdo, $log, $ticks] = [$db->pooled(10), new ArrayObject(), new ArrayObject()];
    $ticker = Loop::addPeriodicTimer(0.01, fn () => $ticks->append(1));
    $work = function (int $number, float $seconds) use ($pdo, $db) {
        $pdo->beginTransaction();
        $pdo->exec("insert into promised (v) values ($number)");
        $pdo->query($db->sleep($seconds));
        return $pdo->commit() ? $number : null;
    };
    $promises = array_map(fn ($number) => task(fn () => $work($number, slack(0.3))), range(0, 7));
    React\Promise\all($promises)->then(fn ($values) => [$log['values'] = [$values, Task::current()->getId()], Loop::cancelTimer($ticker)]);
    task(fn () => throw new DomainException())->then(null, fn ($error) => $log['failure'] = $error::class);
    ($slow = task(fn () => $work(99, slack(20))))->then(null, fn ($error) => $log['cancelled'] = $error::class);
    Loop::addTimer(slack(0.1), $slow->cancel(...));
    ($early = task(fn () => $log['early'] = 'ran'))->then(null, fn () => null);
    $early->cancel();
    within(2.5, Loop::run(...));
    same(['failure' => DomainException::class, 'cancelled' => CancelledException::class, 'values' => [range(0, 7), 0]], (array) $log);
    same([range(0, 7), true], [array_map(intval(...), $db->column('select v from promised order by v')), count($ticks) >= 5]);

    // A task starts outside a transaction that the loop's own task has open.
    $pdo->beginTransaction();
    task($pdo->inTransaction(...))->then(fn (bool $isInside) => $log['inside'] = $isInside);
    Loop::run();
    $pdo->rollBack();
    same(false, $log['inside']);
});

// The loop notices a timer that a task adds while it sleeps, and neither side spins meanwhile.
$viaLoop = function () {
    delay(0.3);
    Loop::addTimer(0.3, ($deferred = new Deferred())->complete(...));
    return $deferred->await() instanceof React\EventLoop\TimerInterface;
};
$switches = fn () => getrusage()['ru_nvcsw'];
$before = $switches();
task($viaLoop)->then(function ($value) use (&$result) {
    $result = $value;
});
Loop::run();
same([true, true], [$result, $switches() - $before < 15], 'switches: ' . ($switches() - $before));

// A loop that never has to wait does not starve tasks.
$state = new ArrayObject();
task(fn () => delay(0.01))->then(fn () => $state[] = 'done');
Loop::futureTick($spin = function () use (&$spin, $state) {
    count($state) || Loop::futureTick($spin);
});
Loop::run();

// The loop starts by itself when the script has ended.
same([0, 'timer task'], script('require "' . __DIR__ . '/../support/event-loops.php";
    Async\Bridge\React\task(fn () => [delay(0.2), "task"][1])->then(fn ($word) => print($word));
    React\EventLoop\Loop::addTimer(0.01, fn () => print("timer "));'));
echo "ok\n";
?>
--EXPECT--
ok
