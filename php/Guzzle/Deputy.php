<?php

declare(strict_types=1);

namespace Async\Bridge\Guzzle;

use Async\Channel;
use Async\Deferred;
use Async\Internal\Inheritance;
use Async\Task;
use Closure;
use Throwable;

use function Async\await;
use function Async\daemon;
use function Async\Internal\spawnOrphan;
use function Async\shield;

/**
 * A task that runs functions for the one that has made it, with that task's state but outside its transactions.
 *
 * @internal
 */
final class Deputy
{
    /** @var Channel<Closure(): void> */
    private readonly Channel $calls;
    /** @var Task<mixed> */
    private readonly Task $task;

    /** @param Inheritance|null $settings for calls that come after its task has ended */
    public function __construct(private readonly ?Inheritance $settings)
    {
        /** @var Channel<Closure(): void> $calls */
        $calls = $this->calls = new Channel();
        $this->task = daemon(static function () use ($calls): void {
            foreach ($calls as $call) {
                $call();
                unset($call);
            }
        });
    }

    public function __destruct()
    {
        $this->dismiss();
    }

    public function dismiss(): void
    {
        $this->calls->close();
    }

    /** The caller's cancellation waits, because it would break off a transfer that is not the caller's. */
    public function call(Closure $function): mixed
    {
        if ($this->calls->isClosed() || $this->task->isDone()) {
            return shield(fn (): mixed => await(spawnOrphan(function () use ($function): mixed {
                $this->settings?->apply();
                return $function();
            })));
        }
        /** @var Deferred<mixed> $outcome */
        $outcome = new Deferred();
        return shield(function () use ($function, $outcome): mixed {
            $this->calls->send(static function () use ($function, $outcome): void {
                try {
                    $outcome->complete($function());
                } catch (Throwable $failure) {
                    $outcome->fail($failure);
                }
            });
            return $outcome->await();
        });
    }
}
