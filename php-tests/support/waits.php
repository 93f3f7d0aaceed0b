<?php

// Every wait of the synchronising classes, for the tests that treat them alike.

use Async\Channel;
use Async\Deferred;
use Async\Mutex;
use Async\Once;
use Async\SelectCase;
use Async\Semaphore;

use function Async\{awaitAny, eachConcurrent, select, selectNow, selectWithin, suspend};

/**
 * For each wait: a call that parks, a call that grants it, and a check that the grant is still to be had or has been used up.
 * The check gets whether the wait has returned.
 */
function waits()
{
    $receiving = function (Closure $receive) {
        $channel = new Channel();
        $check = fn ($hasReturned) => same($hasReturned ? null : 'value', selectNow([$channel])?->value);
        return [fn () => same('value', $receive($channel)), fn () => $channel->send('value'), $check];
    };
    $sending = function (Closure $send) {
        $channel = new Channel();
        $taken = new ArrayObject();
        $check = fn ($hasReturned) => same([$hasReturned ? ['value'] : [], null], [(array) $taken, selectNow([$channel])]);
        return [fn () => $send($channel), fn () => $taken[] = $channel->recv(), $check];
    };
    $semaphore = function () {
        ($semaphore = new Semaphore(1))->acquire();
        return [$semaphore->acquire(...), $semaphore->release(...), fn ($hasReturned) => same((int) !$hasReturned, $semaphore->available())];
    };
    $mutex = function () {
        ($mutex = new Mutex())->lock();
        return [$mutex->lock(...), $mutex->unlock(...), fn ($hasReturned) => same($hasReturned, $mutex->isLocked())];
    };
    $deferred = function (Closure $wait) {
        $deferred = new Deferred();
        return [fn () => $wait($deferred), fn () => $deferred->complete('value'), fn () => same('value', $deferred->await())];
    };
    $once = function () use ($deferred) {
        [$await, $grant, $check] = $deferred(fn (Deferred $deferred) => $deferred->await());
        Async\daemon(($once = new Once())->run(...), $await);
        suspend();
        return [fn () => same('value', $once->run(fn () => 'second')), $grant, $check];
    };
    $behindTask = fn (Closure $wait) => $deferred(fn (Deferred $deferred) => $wait(Async\daemon($deferred->await(...))));
    return [
        'recv' => fn () => $receiving(fn ($channel) => $channel->recv()),
        'next' => fn () => $receiving(fn ($channel) => $channel->next()->value),
        'foreach' => fn () => $receiving(function ($channel) {
            foreach ($channel as $value) {
                return $value;
            }
        }),
        'select to receive' => fn () => $receiving(fn ($channel) => select([new Channel(), $channel])->value),
        'selectWithin' => fn () => $receiving(fn ($channel) => selectWithin(INF, [$channel])->value),
        'send' => fn () => $sending(fn ($channel) => $channel->send('value')),
        'select to send' => fn () => $sending(fn ($channel) => select([new Channel(), SelectCase::send($channel, 'value')])),
        'semaphore' => $semaphore,
        'mutex' => $mutex,
        'deferred' => fn () => $deferred(fn (Deferred $deferred) => same('value', $deferred->await())),
        'once' => $once,
        'join' => fn () => $behindTask(fn ($task) => same('value', $task->join()->value)),
        'awaitWithin' => fn () => $behindTask(fn ($task) => same('value', $task->awaitWithin(INF))),
        'awaitAny' => fn () => $behindTask(fn ($task) => same('value', awaitAny($task))),
        'eachConcurrent' => fn () => $deferred(fn (Deferred $deferred) => eachConcurrent([1, 2], fn () => $deferred->await(), 1)),
    ];
}

/** Lets tasks that were just spawned get as far as their waits. */
function settleDown()
{
    array_map(fn () => suspend(), range(1, 4));
}
