<?php

declare(strict_types=1);

namespace Async\Bridge\Revolt;

use Async\Internal\Inheritance;
use Closure;
use Revolt\EventLoop\CallbackType;

/**
 * A callback that has an identifier.
 *
 * @internal
 */
final class Watcher
{
    public bool $isEnabled = true;
    public bool $isReferenced = true;
    /** A tick has begun since it was enabled. */
    public bool $isActive = false;
    /** Its last call has not returned yet, so it does not become active. */
    public bool $isInProgress = false;
    /** For a timer. */
    public float $deadline = 0.0;

    /** @param resource|int|float|null $subject its stream, its signal or its interval */
    public function __construct(
        public string $id,
        public CallbackType $type,
        public Closure $callback,
        public mixed $subject,
        public ?Inheritance $settings,
    ) {
    }
}
