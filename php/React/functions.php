<?php

declare(strict_types=1);

namespace Async\Bridge\React;

use React\Promise\PromiseInterface;

/**
 * Runs $fn in a task, from the loop's next tick on. Cancelling the promise cancels the task. See docs/event-loops.md.
 *
 * @param callable(): mixed $fn
 */
function task(callable $fn): PromiseInterface
{
    return TaskPromise::start($fn(...));
}
