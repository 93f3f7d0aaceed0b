<?php

declare(strict_types=1);

namespace Async\Bridge\Guzzle;

use Async\Internal\Inheritance;
use Async\Task;
use GuzzleHttp\Handler\CurlMultiHandler;
use GuzzleHttp\Promise\PromiseInterface;
use GuzzleHttp\Promise\TaskQueueInterface;
use SplQueue;
use WeakReference;

use function Async\await;
use function Async\Internal\spawnOrphan;

/**
 * Guzzle's queue of promise callbacks, kept apart for each task, so that none runs in another task's transaction.
 *
 * @internal
 */
final class TaskQueue implements TaskQueueInterface
{
    private const ENDED = -1;

    /** @var array<int, array{?WeakReference<Task>, SplQueue<array{callable(): mixed, ?Inheritance}>}> By task id. None is empty. */
    private array $queues = [];
    private bool $runsAtShutdown = true;

    public function __construct()
    {
        register_shutdown_function(function (): void {
            if ($this->runsAtShutdown && (error_get_last()['type'] ?? 0) !== E_ERROR) {
                $this->run();
            }
        });
    }

    public function isEmpty(): bool
    {
        return !isset($this->queues[Task::current()->getId()]);
    }

    /** @param callable(): mixed $task */
    public function add(callable $task): void
    {
        [$owner, $settings] = Transfers::ownerOfCallback() ?? [Task::current(), Inheritance::capture()];
        $this->addFor($owner, $settings, $task);
    }

    /**
     * @param Task|null $owner null if it has ended
     * @param Inheritance|null $settings the owner's, in case the callback has to run in a new task
     * @param callable(): mixed $callback
     */
    public function addFor(?Task $owner, ?Inheritance $settings, callable $callback): void
    {
        $id = $owner?->getId() ?? self::ENDED;
        if (!isset($this->queues[$id])) {
            /** @var SplQueue<array{callable(): mixed, ?Inheritance}> $queue */
            $queue = new SplQueue();
            $this->queues[$id] = [$owner === null ? null : WeakReference::create($owner), $queue];
        }
        $this->queues[$id][1]->enqueue([$callback, $settings]);
    }

    /** Callbacks run in a new task if their own has ended, if a promise from another task depends on them, or if a loop calls tick(). */
    public function run(): void
    {
        $frames = debug_backtrace(DEBUG_BACKTRACE_PROVIDE_OBJECT | DEBUG_BACKTRACE_IGNORE_ARGS, 3);
        /** @var object|null $caller */
        $caller = $frames[1]['object'] ?? null;
        $isTicking = $caller instanceof CurlMultiHandler && ($frames[2]['object'] ?? null) !== $caller;
        unset($frames);
        if ($caller instanceof CurlMultiHandler) {
            Transfers::wrapFactoryOf($caller);
        }
        $this->drain(Task::current()->getId());
        foreach ($this->queues as $id => [$owner]) {
            // Promise::wait() gives up on a promise that is still pending after this call.
            $isNeeded = $caller instanceof PromiseInterface && $caller->getState() === PromiseInterface::PENDING;
            if ($isTicking || $isNeeded || ($owner?->get()?->isDone() ?? true)) {
                $this->drainInNewTasks($id);
            }
        }
    }

    public function disableShutdown(): void
    {
        $this->runsAtShutdown = false;
    }

    private function drain(int $id): void
    {
        while (isset($this->queues[$id])) {
            $this->take($id)[0]();
        }
    }

    /** A task that the running one spawned in the usual way would be inside its transaction. */
    private function drainInNewTasks(int $id): void
    {
        while (isset($this->queues[$id])) {
            [$callback, $settings] = $this->take($id);
            await(spawnOrphan(function () use ($callback, $settings): void {
                $settings?->apply();
                $callback();
                $this->drain(Task::current()->getId());
            }));
        }
    }

    /** @return array{callable(): mixed, ?Inheritance} */
    private function take(int $id): array
    {
        $queue = $this->queues[$id][1];
        if (count($queue) === 1) {
            unset($this->queues[$id]);
        }
        return $queue->dequeue();
    }
}
