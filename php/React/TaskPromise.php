<?php

declare(strict_types=1);

namespace Async\Bridge\React;

use Async\CancelledException;
use Async\Settled;
use Async\Task;
use Closure;
use LogicException;
use React\EventLoop\Loop;
use React\EventLoop\LoopInterface;
use React\Promise\Deferred;
use React\Promise\PromiseInterface;

use function Async\request;
use function Async\spawn;

/**
 * One task and its promise.
 *
 * @internal
 */
final class TaskPromise
{
    /** These wait inside a library of their own, where no task can run. */
    private const BLOCKING = ['React\EventLoop\ExtEvLoop', 'React\EventLoop\ExtEventLoop', 'React\EventLoop\ExtUvLoop'];

    /** @var Task<mixed>|null */
    private ?Task $task = null;
    private bool $isCancelled = false;
    private Deferred $deferred;

    private function __construct(private LoopInterface $loop, private Closure $body)
    {
        $this->deferred = new Deferred($this->cancel(...));
    }

    /** The task waits for the loop to run. A loop that starts by itself does so only after all tasks have ended. */
    public static function start(Closure $body): PromiseInterface
    {
        $loop = Loop::get();
        if (in_array($loop::class, self::BLOCKING, true)) {
            throw new LogicException($loop::class . ' lets no task run while it waits. Call Loop::set(new StreamSelectLoop()) first');
        }
        $taskPromise = new self($loop, $body);
        $loop->futureTick($taskPromise->spawn(...));
        return $taskPromise->deferred->promise();
    }

    private function spawn(): void
    {
        if ($this->isCancelled) {
            return;
        }
        $waker = Waker::register($this->loop);
        // A transaction that the loop's own task has open is not this one's.
        $this->task = $task = spawn(request(...), $this->body);
        spawn(function () use ($task, $waker): void {
            $outcome = $task->join();
            $waker->wake(fn () => $this->settle($outcome));
        });
    }

    /** @param Settled<mixed> $outcome */
    private function settle(Settled $outcome): void
    {
        $outcome->error === null ? $this->deferred->resolve($outcome->value) : $this->deferred->reject($outcome->error);
    }

    private function cancel(): never
    {
        $this->isCancelled = true;
        $this->task?->cancel();
        throw new CancelledException('The task was cancelled');
    }
}
