<?php

declare(strict_types=1);

namespace Async\Bridge\Laravel;

use Async\Channel;
use Async\Context;
use Async\TimeoutException;
use Illuminate\Container\Container;
use Illuminate\Contracts\Queue\Job;
use Illuminate\Queue\Worker as StockWorker;
use Illuminate\Queue\WorkerOptions;
use ReflectionClass;
use Throwable;

use function Async\awaitSignal;
use function Async\daemon;
use function Async\eachConcurrent;
use function Async\request;
use function Async\selectWithin;
use function Async\shield;
use function Async\timeout;

/**
 * Laravel's worker, with several loops that each take one job after another.
 *
 * @internal
 */
final class Worker extends StockWorker
{
    /** SIGINT, SIGQUIT and SIGTERM. */
    private const STOP_SIGNALS = [2, 3, 15];

    public int $tasks = 1;

    /** @var int|float|null Newer versions count idleness from it. */
    protected $lastJobProcessedAt;

    /** @var Job|null Newer versions pass a signal on to it. */
    public $currentJob;
    /** @var int|null Newer versions report it when the worker stops. */
    protected $jobsProcessed;

    private Container $app;
    private int $taken = 0;
    private int $running = 0;
    /** @var array<int, Job> */
    private array $jobs = [];
    /** @var array{int, mixed}|null The exit status, and the reason where Laravel has one. */
    private ?array $exitStatus = null;
    /** @var Channel<never> It is closed when the loops are to stop, which ends their sleep. */
    private Channel $stopping;

    public static function fromStock(StockWorker $stock, Container $app): self
    {
        $worker = new self($stock->manager, $stock->events, $stock->exceptions, $stock->isDownForMaintenance, $stock->resetScope);
        $worker->app = $app;
        return $worker;
    }

    /**
     * @param string $connectionName
     * @param string $queue
     */
    public function daemon(mixed $connectionName, mixed $queue, WorkerOptions $options): int
    {
        [$this->taken, $this->exitStatus, $this->shouldQuit, $this->stopping] = [0, null, false, new Channel()];
        Services::separateJobs($this->app);
        if ($this->supportsAsyncSignals()) {
            $this->listenForSignals(...[$connectionName, $queue, $options]);
        }
        $listener = daemon(fn () => awaitSignal(...self::STOP_SIGNALS) > 0 ? $this->requestStop(self::EXIT_SUCCESS) : null);
        [$lastRestart, $start] = [(int) $this->getTimestampOfLastQueueRestart(), hrtime(true) / 1e9];
        $this->jobsProcessed = 0;
        $this->dispatchQueueEvent('WorkerStarting', $connectionName, $queue, $options);
        try {
            eachConcurrent(range(1, $this->tasks), fn () => $this->loop($connectionName, $queue, $options, $lastRestart, $start), $this->tasks);
        } finally {
            $listener->cancel();
        }
        /** @var mixed $reason */
        [$status, $reason] = $this->exitStatus ?? [self::EXIT_SUCCESS, null];
        return $this->stop(...[$status, $options, $reason]);
    }

    /** @param int|float $seconds */
    public function sleep(mixed $seconds): void
    {
        isset($this->stopping) ? selectWithin((float) $seconds, [$this->stopping]) : parent::sleep($seconds);
    }

    /**
     * @param Job $job
     * @param string $connectionName
     */
    protected function runJob(mixed $job, mixed $connectionName, WorkerOptions $options): void
    {
        $limit = $this->timeoutForJob($job, $options);
        $this->jobs[spl_object_id($job)] = $job;
        $this->jobsProcessed = (int) $this->jobsProcessed + 1;
        try {
            timeout($limit > 0 ? (float) $limit : INF, fn () => parent::runJob($job, $connectionName, $options));
        } catch (TimeoutException) {
            // The job has been released or has failed, like one that has thrown.
        } catch (Throwable $failure) {
            // A task that it has spawned has failed.
            $this->exceptions->report($failure);
        } finally {
            unset($this->jobs[spl_object_id($job)]);
        }
    }

    /** Newer versions call this, and their own tells only the job that began last. */
    protected function notifyJobOfSignal(int $signal): void
    {
        foreach ($this->jobs as $job) {
            $this->currentJob = $job;
            parent::notifyJobOfSignal($signal);
        }
    }

    /**
     * The job's task may be cancelled, or have a transaction open, so a new one releases or fails the job.
     *
     * @param string $connectionName
     * @param Job $job
     */
    protected function handleJobException(mixed $connectionName, mixed $job, WorkerOptions $options, Throwable $e): void
    {
        $hasTimedOut = Context::remaining() === 0.0 && Context::isCancelled();
        $failure = $hasTimedOut ? new TimeoutException("{$job->resolveName()} has timed out", previous: $e) : $e;
        shield(fn () => request(function () use ($connectionName, $job, $options, $failure, $hasTimedOut): void {
            // Laravel marks a job as deleted before it deletes it. If the time ran out in between, a finished job would run again.
            if ($hasTimedOut && $job->isDeleted()) {
                $job->delete();
            }
            if ($hasTimedOut) {
                $this->markJobAsFailedIfItShouldFailOnTimeout($connectionName, $job, $failure);
                $this->dispatchQueueEvent('JobTimedOut', $connectionName, $job, $this->timeoutForJob($job, $options));
            }
            parent::handleJobException($connectionName, $job, $options, $failure);
        }));
    }

    private function loop(string $connection, string $queue, WorkerOptions $options, int $lastRestart, float $start): void
    {
        while ($this->exitStatus === null && !($options->maxJobs > 0 && $this->taken >= $options->maxJobs)) {
            $isPaused = !$this->daemonShouldRun($options, $connection, $queue);
            $hasWorked = !$isPaused && $this->takeAndRunJob($connection, $queue, $options);
            if (!$isPaused && !$hasWorked && $this->running === 0) {
                $this->dispatchQueueEvent('WorkerIdle', $connection, $queue, $options);
            }
            if (!$isPaused && !$hasWorked && $options->stopWhenEmpty) {
                // A job that is still running may queue more, which its own loop then takes.
                return;
            }
            $pause = $hasWorked ? $options->rest : ($isPaused ? max($options->sleep, 1) : $options->sleep);
            if ($pause > 0) {
                $this->sleep($pause);
            }
            $this->requestStop($this->findExitStatus($options, $lastRestart, $start));
        }
    }

    /** Fires one of the queue's events, if this version has it. */
    private function dispatchQueueEvent(string $event, mixed ...$arguments): void
    {
        $class = "Illuminate\\Queue\\Events\\$event";
        if (class_exists($class)) {
            $this->events->dispatch((new ReflectionClass($class))->newInstance(...$arguments));
        }
    }

    /** Says whether there was a job. */
    private function takeAndRunJob(string $connection, string $queue, WorkerOptions $options): bool
    {
        /** @var callable|null $resetScope */
        $resetScope = $this->resetScope;
        if ($resetScope !== null) {
            $resetScope();
        }
        $this->taken++;
        $this->running++;
        try {
            $job = $this->getNextJob($this->manager->connection($connection), $queue);
            $job === null ? $this->taken-- : request(fn () => $this->runInOwnTask($job, $connection, $queue, $options));
            $this->lastJobProcessedAt = $job === null ? $this->lastJobProcessedAt : hrtime(true) / 1e9;
            return $job !== null;
        } finally {
            $this->running--;
        }
    }

    private function runInOwnTask(Job $job, string $connection, string $queue, WorkerOptions $options): void
    {
        Requests::beginJob($this->app);
        $this->runJob($job, $connection, $options);
        // Packages write out at this event what they have collected during a job, and that goes with the job's task.
        $this->dispatchQueueEvent('Looping', $connection, $queue, $options);
    }

    /**
     * Laravel's own reasons to stop, but for those that the loops count themselves.
     *
     * @return array{int, mixed}|int|null
     */
    private function findExitStatus(WorkerOptions $options, int $lastRestart, float $start): array|int|null
    {
        $rest = clone $options;
        [$rest->stopWhenEmpty, $rest->maxJobs] = [false, 0];
        return $this->stopIfNecessary($rest, $lastRestart, $start);
    }

    /** @param array{int, mixed}|int|null $exitStatus Laravel's versions give a status, or a status with a reason. */
    private function requestStop(array|int|null $exitStatus): void
    {
        if ($exitStatus !== null) {
            $this->exitStatus ??= is_int($exitStatus) ? [$exitStatus, null] : $exitStatus;
            $this->stopping->close();
        }
    }
}
