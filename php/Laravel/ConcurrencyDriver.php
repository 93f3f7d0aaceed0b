<?php

declare(strict_types=1);

namespace Async\Bridge\Laravel;

use Carbon\CarbonInterval;
use Closure;
use Illuminate\Contracts\Concurrency\Driver;
use Illuminate\Support\Defer\DeferredCallback;

use function Async\mapConcurrent;
use function Async\timeout;
use function Illuminate\Support\defer;

/** The driver 'async' of the Concurrency facade, from Laravel 11 on. Each closure runs in a task of this process. */
final class ConcurrencyDriver implements Driver
{
    /**
     * @param Closure|array<array-key, Closure> $tasks
     * @return array<array-key, mixed>
     */
    public function run(Closure|array $tasks, CarbonInterval|int|null $timeout = null): array
    {
        $run = fn (): array => mapConcurrent(is_array($tasks) ? $tasks : [$tasks], fn (Closure $task): mixed => $task(), PHP_INT_MAX);
        return $timeout === null ? $run() : timeout(is_int($timeout) ? $timeout : $timeout->totalSeconds, $run);
    }

    /** @param Closure|array<array-key, Closure> $tasks */
    public function defer(Closure|array $tasks): DeferredCallback
    {
        return defer(fn (): array => $this->run($tasks));
    }
}
