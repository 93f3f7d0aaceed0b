<?php

declare(strict_types=1);

namespace Async\Bridge\Revolt;

use Async\DeadlockException;
use Async\Deferred;
use Async\Internal\CallbackRunner;
use Async\Internal\Inheritance;
use Async\Task;
use Error;
use Fiber;
use Revolt\EventLoop;
use Throwable;
use WeakReference;

/**
 * Suspends a Fiber that needs nothing of its task, so that it can go on in another. Otherwise it parks the whole task.
 *
 * @internal
 * @implements EventLoop\Suspension<mixed>
 */
final class Suspension implements EventLoop\Suspension
{
    /** @var WeakReference<Fiber|Task<mixed>> */
    private WeakReference $owner;
    private bool $isWaiting = false;
    /** Why its last wait has ended without being resumed. Whoever still resumes it must not end a later wait. */
    private ?string $abandonment = null;
    /** Nothing else may refer to a Fiber while it is suspended. */
    private ?Fiber $suspended = null;
    /** Those of the task that a suspended Fiber has left. A callback that has any keeps its task. */
    private ?Inheritance $settings = null;
    /** @var Deferred<null>|null */
    private ?Deferred $wakeUp = null;
    private mixed $value = null;
    private ?Throwable $error = null;

    /**
     * @param Fiber|Task<mixed> $owner
     * @param bool $isCallback the Fiber is one of the loop's
     */
    public function __construct(private Loop $loop, private CallbackRunner $runner, Fiber|Task $owner, private bool $isCallback)
    {
        $this->owner = WeakReference::create($owner);
    }

    public function suspend(): mixed
    {
        $fiber = Fiber::getCurrent();
        $problem = match (true) {
            $this->abandonment !== null => "This suspension cannot be suspended after $this->abandonment. Get a new one",
            $this->isWaiting => 'Must call resume() or throw() before calling suspend() again',
            $this->owner->get() !== ($fiber ?? Task::current()) => 'Must not call suspend() from another fiber or task',
            default => null,
        };
        if ($problem !== null) {
            throw new Error($problem);
        }
        $this->isWaiting = true;
        if ($fiber !== null && ($this->isCallback ? $this->runner->isFresh() : !CallbackRunner::isEngaged())) {
            $this->settings = $this->isCallback ? null : Inheritance::capture();
            $this->suspended = $fiber;
            unset($fiber);
            try {
                Fiber::suspend();
            } catch (Throwable $refusal) {
                [$this->isWaiting, $this->suspended] = [false, null];
                throw $refusal;
            }
        } else {
            $this->park();
        }
        try {
            return $this->error === null ? $this->value : throw $this->error;
        } finally {
            $this->value = $this->error = null;
        }
    }

    public function resume(mixed $value = null): void
    {
        $this->resumeWith($value, null, 'resume');
    }

    public function throw(Throwable $throwable): void
    {
        $this->resumeWith(null, $throwable, 'throw');
    }

    public function isAbandoned(): bool
    {
        return $this->abandonment !== null;
    }

    /** Only the main script's takes it. */
    public function takeFailureOfLoop(Throwable $failure): bool
    {
        $owner = $this->owner->get();
        if (!$owner instanceof Task || $owner->getId() !== 0 || $this->abandonment !== null) {
            return false;
        }
        [$this->isWaiting, $this->error, $this->abandonment] = [false, $failure, 'an uncaught exception in the event loop'];
        $this->wake();
        return true;
    }

    private function resumeWith(mixed $value, ?Throwable $error, string $method): void
    {
        if ($this->abandonment !== null) {
            return;
        }
        if (!$this->isWaiting) {
            throw new Error("Must call suspend() before calling $method()");
        }
        $this->isWaiting = false;
        $this->value = $value;
        $this->error = $error;
        $this->suspended !== null || $this->isCallback ? $this->loop->queueResumption($this->wake(...), $this->settings) : $this->wake();
    }

    private function wake(): void
    {
        $fiber = $this->suspended;
        $this->suspended = $this->settings = null;
        // The collector may have destroyed it.
        if ($fiber?->isSuspended()) {
            $this->loop->recycleFiber($fiber->resume());
        } elseif ($this->wakeUp !== null && !$this->wakeUp->isDone() && !$this->isWaiting) {
            $this->wakeUp->complete();
            $this->loop->pauseBeforeNextCallback();
        }
    }

    /** If the task is cancelled just after it was resumed, the value wins, and the task's next wait throws. */
    private function park(): void
    {
        $this->loop->markCallbackDone();
        $this->wakeUp = new Deferred();
        $wait = $this->wakeUp->await(...);
        try {
            $this->isCallback ? $this->runner->waitForResume($wait) : $this->loop->runDuring($this, fn () => $this->waitOutsideLoop($wait));
        } catch (Throwable $interruption) {
            if ($this->isWaiting) {
                throw $interruption;
            }
        } finally {
            $this->abandonment ??= $this->isWaiting ? 'its wait was interrupted' : null;
            [$this->isWaiting, $this->wakeUp] = [false, null];
        }
    }

    private function waitOutsideLoop(callable $wait): void
    {
        while ($this->isWaiting) {
            try {
                $this->runner->waitForResume($wait);
            } catch (DeadlockException $deadlock) {
                // A destructor of garbage may still resume it.
                if (gc_collect_cycles() === 0) {
                    throw new Error('Event loop terminated without resuming the current suspension', previous: $deadlock);
                }
            }
        }
    }
}
