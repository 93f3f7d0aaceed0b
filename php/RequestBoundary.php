<?php

declare(strict_types=1);

namespace Async\Bridge;

use Async\Internal\Inheritance;
use Closure;

use function Async\Internal\awaitTasks;
use function Async\isolate;
use function Async\tasks;

/**
 * Ends a request of a long-running worker as a script would end: its tasks finish, and then its transactions and settings go.
 *
 * @internal
 */
final class RequestBoundary
{
    /** Each task has its own, and starts with none. */
    private ?Closure $end = null;

    public function __construct()
    {
        isolate($this, 'end', inherit: false);
    }

    /** @param Closure(): void $endSessions takes the calling task's transactions and settings away. Those that it has now come back. */
    public function begin(Closure $endSessions): void
    {
        $this->end();
        [$tasks, $settings] = [tasks(), Inheritance::capture()];
        $this->end = static function () use ($tasks, $settings, $endSessions): void {
            try {
                awaitTasks($tasks);
            } finally {
                $endSessions();
                $settings?->apply();
            }
        };
    }

    public function end(): void
    {
        [$end, $this->end] = [$this->end, null];
        if ($end !== null) {
            $end();
        }
    }
}
