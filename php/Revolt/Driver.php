<?php

declare(strict_types=1);

namespace Async\Bridge\Revolt;

use Async\Internal\Inheritance;
use Closure;
use Error;
use Revolt\EventLoop;
use Revolt\EventLoop\CallbackType;
use Revolt\EventLoop\InvalidCallbackError;
use TypeError;

/**
 * A driver for Revolt's event loop that runs each callback as a task. See docs/event-loops.md.
 *
 * This class keeps the callbacks. Its parent runs them.
 */
final class Driver extends Loop implements EventLoop\Driver
{
    private int $lastId = 0;

    public function defer(Closure $closure): string
    {
        return $this->add(CallbackType::Defer, $closure, null)->id;
    }

    public function delay(float $delay, Closure $closure): string
    {
        return $this->addTimer(CallbackType::Delay, $closure, $delay);
    }

    public function repeat(float $interval, Closure $closure): string
    {
        return $this->addTimer(CallbackType::Repeat, $closure, $interval);
    }

    public function onReadable(mixed $stream, Closure $closure): string
    {
        return $this->addStream(CallbackType::Readable, $closure, $stream);
    }

    public function onWritable(mixed $stream, Closure $closure): string
    {
        return $this->addStream(CallbackType::Writable, $closure, $stream);
    }

    public function onSignal(int $signal, Closure $closure): string
    {
        return $this->add(CallbackType::Signal, $closure, $signal)->id;
    }

    public function enable(string $callbackId): string
    {
        $watcher = $this->watcher($callbackId);
        if (!$watcher->isEnabled) {
            $watcher->isEnabled = true;
            $watcher->deadline = \is_float($watcher->subject) ? \hrtime(true) / 1e9 + $watcher->subject : 0.0;
            $this->enabled[$callbackId] = $watcher;
            $this->countReferences((int) $watcher->isReferenced);
        }
        return $callbackId;
    }

    public function disable(string $callbackId): string
    {
        $watcher = $this->watchers[$callbackId] ?? null;
        if ($watcher?->isEnabled) {
            $watcher->isEnabled = false;
            $this->deactivate($watcher);
            $this->countReferences(-(int) $watcher->isReferenced);
        }
        return $callbackId;
    }

    public function cancel(string $callbackId): void
    {
        unset($this->watchers[$this->disable($callbackId)]);
    }

    public function reference(string $callbackId): string
    {
        $watcher = $this->watcher($callbackId);
        if (!$watcher->isReferenced) {
            $watcher->isReferenced = true;
            $this->countReferences((int) $watcher->isEnabled);
        }
        return $callbackId;
    }

    public function unreference(string $callbackId): string
    {
        $watcher = $this->watchers[$callbackId] ?? null;
        if ($watcher?->isReferenced) {
            $watcher->isReferenced = false;
            $this->countReferences(-(int) $watcher->isEnabled);
        }
        return $callbackId;
    }

    public function getHandle(): mixed
    {
        return null;
    }

    /** @return list<string> */
    public function getIdentifiers(): array
    {
        return array_keys($this->watchers);
    }

    public function getType(string $callbackId): CallbackType
    {
        return $this->watcher($callbackId)->type;
    }

    public function isEnabled(string $callbackId): bool
    {
        return $this->watcher($callbackId)->isEnabled;
    }

    public function isReferenced(string $callbackId): bool
    {
        return $this->watcher($callbackId)->isReferenced;
    }

    /** @return array<string, array{type: CallbackType, enabled: bool, referenced: bool}> */
    public function __debugInfo(): array
    {
        return array_map(fn (Watcher $one): array => ['type' => $one->type, 'enabled' => $one->isEnabled, 'referenced' => $one->isReferenced], $this->watchers);
    }

    /** @param resource|int|float|null $subject */
    private function add(CallbackType $type, Closure $callback, mixed $subject): Watcher
    {
        $id = 'c' . ++$this->lastId;
        $this->references++;
        if ($this->isAsleep) {
            $this->wake();
        }
        return $this->watchers[$id] = $this->enabled[$id] = new Watcher($id, $type, $callback, $subject, Inheritance::capture());
    }

    private function addTimer(CallbackType $type, Closure $callback, float $seconds): string
    {
        if (!($seconds >= 0)) {
            throw new Error("The time of a timer must be greater than or equal to zero, $seconds given");
        }
        $watcher = $this->add($type, $callback, $seconds);
        $watcher->deadline = \hrtime(true) / 1e9 + $seconds;
        return $watcher->id;
    }

    private function addStream(CallbackType $type, Closure $callback, mixed $stream): string
    {
        if (!\is_resource($stream)) {
            throw new TypeError('The event loop can watch only an open stream, ' . get_debug_type($stream) . ' given');
        }
        return $this->add($type, $callback, $stream)->id;
    }

    private function watcher(string $id): Watcher
    {
        return $this->watchers[$id] ?? throw InvalidCallbackError::invalidIdentifier($id);
    }

    /** The loop looks again at what it waits for, whatever the number. */
    private function countReferences(int $change): void
    {
        $this->references += $change;
        if ($this->isAsleep) {
            $this->wake();
        }
    }
}
