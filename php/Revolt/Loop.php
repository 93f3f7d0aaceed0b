<?php

declare(strict_types=1);

namespace Async\Bridge\Revolt;

use Async\CancelledException;
use Async\Context;
use Async\Deferred;
use Async\Internal\CallbackRunner;
use Async\Internal\Inheritance;
use Async\Task;
use Closure;
use Error;
use Fiber;
use Revolt\EventLoop\CallbackType;
use Revolt\EventLoop\FiberLocal;
use Revolt\EventLoop\InvalidCallbackError;
use Revolt\EventLoop\UncaughtThrowable;
use SplQueue;
use Throwable;
use WeakMap;
use WeakReference;

/**
 * Runs the driver's callbacks.
 *
 * One task, the runner, calls them one after another. A callback that waits or keeps anything gets that task for itself, and a
 * new runner takes over. Each callback is also inside a Fiber, because libraries tell callbacks apart by Fiber::getCurrent().
 *
 * @internal
 */
abstract class Loop
{
    /** A loop that never has to wait lets other tasks run this often. */
    private const TIME_SLICE = 0.0002;
    private const MAX_IDLE_FIBERS = 64;

    /** @var array<string, Watcher> */
    protected array $watchers = [];
    /** @var array<string, Watcher> Those that become active when the next tick begins. */
    protected array $enabled = [];
    /** How many are both enabled and referenced. */
    protected int $references = 0;
    /** There may be no runner, or it may be waiting. */
    protected bool $isAsleep = true;

    private CallbackRunner $runner;
    private Timers $timers;
    private Signals $signals;
    /** @var array<string, resource> */
    private array $readers = [];
    /** @var array<string, resource> */
    private array $writers = [];
    /** @var SplQueue<array{Closure, array<array-key, mixed>, ?Inheritance}> */
    private SplQueue $microtasks;
    /** @var list<string> The callbacks of this tick. */
    private array $due = [];
    /** How many of those have been called. */
    private int $called = 0;
    /** Changes when a callback must not be followed by the next in its Fiber. */
    private int $generation = 0;
    private int $runnerId = 0;
    /** The timer or the stream whose callback the runner is in, if that could be called again. */
    private ?Watcher $current = null;
    /** @var array<int, Watcher> Such callbacks that have not returned yet, by the id of their task. */
    private array $inProgress = [];
    private float $lastPause = 0.0;
    private bool $mustPause = false;
    private bool $isStopped = false;
    /** An exception was not handled, so not even this tick goes on. */
    private bool $isAborted = false;
    private ?Closure $errorHandler = null;
    /** @var Deferred<null>|null What run() waits for. */
    private ?Deferred $end = null;
    /** @var array<int, Suspension> The suspensions of other tasks than the loop's own, while they wait. */
    private array $externalSuspensions = [];
    /** @var WeakMap<object, WeakReference<Suspension>> By their Fiber, or else their task. */
    private WeakMap $suspensions;
    /** @var WeakMap<Fiber, true> */
    private WeakMap $ownFibers;
    /** @var list<Fiber> */
    private array $idleFibers = [];

    public function __construct()
    {
        [$this->runner, $this->timers, $this->signals] = [new CallbackRunner(), new Timers(), new Signals()];
        [$this->microtasks, $this->suspensions, $this->ownFibers] = [new SplQueue(), new WeakMap(), new WeakMap()];
    }

    public function run(): void
    {
        $fiber = Fiber::getCurrent();
        if ($this->end !== null || ($fiber !== null && isset($this->ownFibers[$fiber]))) {
            throw new Error('The event loop is already running');
        }
        if ($fiber !== null) {
            throw new Error('The event loop cannot be run from inside a Fiber');
        }
        // A destructor of garbage may still have work for the loop.
        do {
            $this->end = $end = new Deferred();
            try {
                $this->restart();
                $end->await();
            } finally {
                $this->end = null;
            }
        } while (!$this->isStopped && gc_collect_cycles() > 0);
    }

    public function stop(): void
    {
        $this->isStopped = true;
        $this->wake();
    }

    public function isRunning(): bool
    {
        return $this->end !== null || $this->externalSuspensions !== [];
    }

    public function queue(Closure $closure, mixed ...$args): void
    {
        $this->microtasks[] = [$closure, $args, Inheritance::capture()];
        if ($this->isAsleep) {
            $this->wake();
        }
    }

    public function setErrorHandler(?Closure $errorHandler): void
    {
        $this->errorHandler = $errorHandler;
    }

    public function getErrorHandler(): ?Closure
    {
        return $this->errorHandler;
    }

    public function getSuspension(): Suspension
    {
        $fiber = Fiber::getCurrent();
        $owner = $fiber ?? Task::current();
        $suspension = ($this->suspensions[$owner] ?? null)?->get();
        if ($suspension === null || $suspension->isAbandoned()) {
            $suspension = new Suspension($this, $this->runner, $owner, $fiber !== null && isset($this->ownFibers[$fiber]));
            $this->suspensions[$owner] = WeakReference::create($suspension);
        }
        return $suspension;
    }

    /** For a suspension: keeps the loop running for a task that is not its own. */
    public function runDuring(Suspension $suspension, Closure $wait): void
    {
        $this->externalSuspensions[spl_object_id($suspension)] = $suspension;
        try {
            $this->restart();
            $wait();
        } finally {
            unset($this->externalSuspensions[spl_object_id($suspension)]);
        }
    }

    /** For a suspension: as queue(), but what goes on has its own settings, and not those of the task that resumes it. */
    public function queueResumption(Closure $resume, ?Inheritance $settings): void
    {
        $this->microtasks[] = [$resume, [], $settings];
        if ($this->isAsleep) {
            $this->wake();
        }
    }

    /** For a suspension: the task that it has woken goes before the next callback. */
    public function pauseBeforeNextCallback(): void
    {
        $this->mustPause = true;
        $this->generation++;
    }

    /** The calling task's callback has returned or is suspended, so it may be called again. */
    public function markCallbackDone(): void
    {
        $task = CallbackRunner::taskId();
        if ($task === $this->runnerId) {
            $this->current = null;
        } elseif (isset($this->inProgress[$task])) {
            $watcher = $this->inProgress[$task];
            unset($this->inProgress[$task]);
            $watcher->isInProgress = false;
            if ($watcher->isEnabled) {
                $this->enabled[$watcher->id] = $watcher;
                $this->wake();
            }
        }
    }

    protected function wake(): void
    {
        $this->isAsleep = false;
        $this->runner->wake($this->runTicks(...));
    }

    protected function deactivate(Watcher $watcher): void
    {
        $id = $watcher->id;
        if (!$watcher->isActive) {
            unset($this->enabled[$id]);
        } elseif (\is_float($watcher->subject)) {
            $this->timers->remove($id);
        } elseif (\is_int($watcher->subject)) {
            $this->signals->remove($watcher->subject, $id);
        } else {
            unset($this->readers[$id], $this->writers[$id]);
        }
        $watcher->isActive = false;
    }

    private function restart(): void
    {
        $this->isStopped = $this->isAborted = false;
        $this->wake();
    }

    /** What a runner does. */
    private function runTicks(): void
    {
        $this->isAsleep = false;
        // On Revolt's own drivers a call that blocks ends before the next begins, and a stream is not reported again before it is read.
        $blocked = $this->current;
        if ($blocked !== null) {
            $this->deactivate($blocked);
            [$blocked->isInProgress, $this->inProgress[$this->runnerId], $this->current] = [true, $blocked, null];
        }
        $this->runnerId = CallbackRunner::taskId();
        try {
            while ($this->runner->isRunner() && !$this->isAborted) {
                if ($this->mustPause) {
                    $this->mustPause = false;
                    $this->runner->pause();
                } elseif (isset($this->due[$this->called]) || !$this->microtasks->isEmpty()) {
                    $this->generation++;
                    $fiber = \array_pop($this->idleFibers);
                    $this->recycleFiber($fiber === null ? $this->startFiber() : $fiber->resume($this));
                    if ($this->current !== null) {
                        $this->markCallbackDone();
                    }
                    if ($this->runner->isOver()) {
                        return;
                    }
                } elseif (!$this->tick()) {
                    return;
                }
            }
        } catch (Throwable $failure) {
            $failure instanceof CancelledException ? throw $failure : $this->abort($failure);
        } finally {
            $this->isAsleep = true;
        }
    }

    private function startFiber(): mixed
    {
        $fiber = new Fiber(function (): void {
            do {
                $this->runCallbacks();
            } while (Fiber::suspend(Fiber::getCurrent()) === $this);
        });
        $this->ownFibers[$fiber] = true;
        return $fiber->start();
    }

    /** Takes what a Fiber gives when it suspends itself. One of the loop's gives itself when it is between two callbacks. */
    public function recycleFiber(mixed $given): void
    {
        if ($given instanceof Fiber && \count($this->idleFibers) < self::MAX_IDLE_FIBERS && isset($this->ownFibers[$given])) {
            $this->idleFibers[] = $given;
        }
    }

    /** @mago-expect analysis:no-value(4) */
    private function runCallbacks(): void
    {
        $generation = $this->generation;
        do {
            if (\count($this->microtasks) > 0) {
                [$callback, $arguments, $settings] = $this->microtasks->dequeue();
                $watcher = null;
            } elseif (isset($this->due[$this->called])) {
                $watcher = $this->watchers[$this->due[$this->called++]] ?? null;
                if (!$watcher?->isActive) {
                    continue;
                }
                $callback = $watcher->callback;
                $settings = $watcher->settings;
                $arguments = $this->prepareCall($watcher);
            } else {
                return;
            }
            $settings?->apply();
            try {
                // Emptying the list leaves the arguments to the callback alone, which may want them freed.
                if ($callback(...$arguments, ...$arguments = []) !== null && $watcher !== null) {
                    throw InvalidCallbackError::nonNullReturn($watcher->id, $callback);
                }
            } catch (Throwable $failure) {
                $this->handleError($callback, $failure);
                unset($failure);
            }
            if ($this->current !== null || $this->inProgress !== []) {
                $this->markCallbackDone();
            }
            $callback = $watcher = $settings = null;
            FiberLocal::clear();
        } while ($generation === $this->generation && !$this->runner->isOver());
    }

    /** @return list<mixed> the arguments of its callback */
    private function prepareCall(Watcher $watcher): array
    {
        if ($watcher->type === CallbackType::Defer || $watcher->type === CallbackType::Delay) {
            $this->references -= (int) $watcher->isReferenced;
            unset($this->watchers[$watcher->id]);
        } elseif (\is_float($watcher->subject)) {
            [$watcher->isActive, $watcher->deadline] = [false, \hrtime(true) / 1e9 + $watcher->subject];
            $this->current = $this->enabled[$watcher->id] = $watcher;
        } else {
            // A signal would have its default effect while it is inactive.
            $this->current = \is_int($watcher->subject) ? null : $watcher;
            return [$watcher->id, $watcher->subject];
        }
        return [$watcher->id];
    }

    private function handleError(Closure $callback, Throwable $failure): void
    {
        if ($failure instanceof CancelledException && Context::isCancelled()) {
            return;
        }
        $handler = $this->errorHandler;
        if ($handler === null) {
            $this->abort($failure instanceof UncaughtThrowable ? $failure : UncaughtThrowable::throwingCallback($callback, $failure));
            return;
        }
        try {
            $handler($failure);
        } catch (Throwable $second) {
            $this->abort($second instanceof UncaughtThrowable ? $second : UncaughtThrowable::throwingErrorHandler($handler, $second));
        }
    }

    /** The failure goes to run(), or else to a suspension of the main script, or else it ends the script. */
    private function abort(Throwable $failure): void
    {
        $this->isAborted = true;
        $this->generation++;
        if ($this->end !== null && !$this->end->isDone()) {
            $this->end->fail($failure);
            return;
        }
        foreach ($this->externalSuspensions as $suspension) {
            if ($suspension->takeFailureOfLoop($failure)) {
                return;
            }
        }
        CallbackRunner::spawnHelper(static fn (): never => throw $failure);
    }

    /** Finds the callbacks of the next tick, waiting for them if it must. False if the loop is to end. */
    private function tick(): bool
    {
        $isIdle = $this->references === 0;
        if ($this->isStopped || ($isIdle && $this->runner->countBusy() === 0) || ($this->end === null && CallbackRunner::isScriptOver())) {
            if ($this->end !== null && !$this->end->isDone()) {
                $this->end->complete();
            }
            if ($this->isStopped || $this->externalSuspensions === []) {
                $this->signals->syncListeners($this->wake(...));
                return false;
            }
        }
        $this->due = [];
        $this->called = 0;
        foreach ($this->enabled as $id => $watcher) {
            if ($watcher->isInProgress) {
                continue;
            }
            $watcher->isActive = true;
            $subject = $watcher->subject;
            match (true) {
                $subject === null => $this->due[] = $id,
                \is_float($subject) => $this->timers->add($id, $watcher->deadline),
                \is_int($subject) => $this->signals->add($subject, $id),
                $watcher->type === CallbackType::Readable => $this->readers[$id] = $subject,
                default => $this->writers[$id] = $subject,
            };
        }
        $this->enabled = [];
        $this->poll($isIdle);
        return true;
    }

    private function poll(bool $isIdle): void
    {
        $now = \hrtime(true) / 1e9;
        $deadline = $this->timers->nextDeadline();
        if ($this->signals->isInUse()) {
            $this->signals->syncListeners($this->wake(...));
            // The listeners run only while the runner waits.
            $this->lastPause = 0.0;
        }
        // Unreferenced callbacks must leave the scheduler a moment in which to see a deadlock.
        $seconds = $this->due === [] && $this->signals->pending === [] && $deadline > $now ? $deadline - $now : ($isIdle ? 0.001 : 0.0);
        if ($seconds > 0) {
            $this->isAsleep = true;
            $this->runner->sleep($this->readers, $this->writers, $seconds, $isIdle);
            $this->isAsleep = false;
            $this->lastPause = $now = \hrtime(true) / 1e9;
        } elseif ($now - $this->lastPause > self::TIME_SLICE) {
            $this->runner->pause();
            $this->lastPause = $now = \hrtime(true) / 1e9;
        }
        if ($this->signals->pending !== []) {
            array_push($this->due, ...$this->signals->takeDue());
        }
        if ($this->readers !== [] || $this->writers !== []) {
            array_push($this->due, ...CallbackRunner::ready($this->readers, $this->writers));
        }
        if ($deadline <= $now) {
            array_push($this->due, ...$this->timers->takeDue($now));
        }
    }
}
