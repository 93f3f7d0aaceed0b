<?php

declare(strict_types=1);

namespace Async\Bridge\Revolt;

use Async\Internal\CallbackRunner;
use Async\Task;
use Closure;
use Revolt\EventLoop\UnsupportedFeatureException;
use ValueError;

use function Async\awaitSignal;

/**
 * The signals that are watched. A task listens for each.
 *
 * @internal
 */
final class Signals
{
    /** @var array<int, array<string, string>> The identifiers of each signal's callbacks. */
    private array $watched = [];
    /** @var array<int, Task<mixed>> */
    private array $listeners = [];
    /** @var list<int|ValueError> The signals that have arrived, and the errors of listeners that could not start. */
    public array $pending = [];

    public function add(int $signal, string $id): void
    {
        $this->watched[$signal][$id] = $id;
    }

    public function remove(int $signal, string $id): void
    {
        unset($this->watched[$signal][$id]);
        if ($this->watched[$signal] === []) {
            unset($this->watched[$signal]);
        }
    }

    /**
     * Starts and stops listeners, which a fork may have taken away too. That takes effect when the caller next waits.
     * It is put off until a tick begins, so that a callback which is replaced by another leaves no gap.
     */
    public function syncListeners(Closure $wake): void
    {
        foreach ($this->listeners as $signal => $listener) {
            if (!isset($this->watched[$signal]) || $listener->isDone()) {
                $listener->cancel();
                unset($this->listeners[$signal]);
            }
        }
        foreach (array_keys($this->watched) as $signal) {
            $this->listeners[$signal] ??= CallbackRunner::spawnHelper(fn () => $this->listen($signal, $wake));
        }
    }

    public function isInUse(): bool
    {
        return $this->watched !== [] || $this->listeners !== [];
    }

    /** @return list<string> the callbacks of the signals that have arrived */
    public function takeDue(): array
    {
        [$pending, $this->pending, $due] = [$this->pending, [], []];
        foreach ($pending as $signal) {
            if ($signal instanceof ValueError) {
                throw new UnsupportedFeatureException($signal->getMessage(), previous: $signal);
            }
            array_push($due, ...array_values($this->watched[$signal] ?? []));
        }
        return $due;
    }

    /** @mago-expect analysis:avoid-catching-error */
    private function listen(int $signal, Closure $wake): void
    {
        try {
            while (true) {
                $this->pending[] = awaitSignal($signal);
                $wake();
            }
        } catch (ValueError $refusal) {
            $this->pending[] = $refusal;
            $wake();
        }
    }
}
