--TEST--
In random programs each value arrives once and no permit is lost
--FILE--
<?php

use Async\ChannelClosedException;
use Async\Mutex;
use Async\SelectCase;
use Async\Semaphore;
use Async\Task;
use Async\TimeoutException;

use function Async\{channel, select, selectWithin, spawn, suspend, timeout};

require __DIR__ . '/../support/init.php';

function randomProgram(int $seed)
{
    mt_srand($seed);
    $channels = array_map(fn () => channel(mt_rand(0, 3)), range(1, 3));
    [$semaphore, $mutex] = [new Semaphore(2), new Mutex()];
    $state = (object) ['next' => 0, 'sent' => [], 'received' => [], 'permits' => 0, 'isLocked' => false];
    $any = fn () => $channels[mt_rand(0, 2)];
    $note = function (?Async\Selected $selected, int $offer) use ($state) {
        $selected?->isSend ? $state->sent[] = $offer : ($selected?->ok && $state->received[] = $selected->value);
    };
    $cases = fn (int $offer) => array_map(fn () => mt_rand(0, 1) ? $any() : SelectCase::send($any(), $offer), range(0, mt_rand(0, 3)));
    $steps = [
        fn (int $offer) => [$any()->send($offer), $state->sent[] = $offer],
        fn () => ($received = $any()->next())->ok && $state->received[] = $received->value,
        fn (int $offer) => $note(select($cases($offer)), $offer),
        fn (int $offer) => $note(selectWithin(mt_rand(0, 3) / 1e5, $cases($offer)), $offer),
        fn () => $semaphore->withPermit(function () use ($state) {
            try {
                holds(++$state->permits <= 2);
                suspend();
            } finally {
                $state->permits--;
            }
        }),
        fn () => $mutex->withLock(function () use ($state) {
            same(false, $state->isLocked);
            try {
                [$state->isLocked = true, suspend()];
            } finally {
                $state->isLocked = false;
            }
        }),
    ];
    $work = function () use ($steps, $state) {
        for ($left = 30; $left > 0; $left--) {
            $step = fn () => $steps[array_rand($steps)](++$state->next);
            try {
                mt_rand(0, 2) ? $step() : timeout(mt_rand(0, 5) / 1e5, $step);
            } catch (TimeoutException | ChannelClosedException) {
            }
        }
    };
    $tasks = [];
    for ($round = 0; $round < 300; $round++) {
        $tasks = array_filter($tasks, fn (Task $task) => !$task->isDone());
        $tasks[] = spawn($work);
        if (mt_rand(0, 2)) {
            $tasks[array_rand($tasks)]->cancel();
        }
        if (mt_rand(0, 400) === 0) {
            $any()->close();
        }
        suspend();
    }
    array_map(fn (Task $task) => $task->cancel(), $tasks);
    array_map(fn (Task $task) => $task->join()->error instanceof AssertionError && $task->await(), $tasks);
    foreach ($channels as $channel) {
        $channel->close();
        array_push($state->received, ...$channel);
    }
    sort($state->sent);
    sort($state->received);
    same([$state->sent, 2, false], [$state->received, $semaphore->available(), $mutex->isLocked()], "seed $seed");
    return count($state->sent);
}

$seeds = range(1, (int) (getenv('SEEDS') ?: 60 / slack(1)));
holds(array_sum(array_map(randomProgram(...), $seeds)) > 50 * count($seeds), 'the programs send next to nothing');
echo "ok\n";
?>
--EXPECT--
ok
