<?php

declare(strict_types=1);

namespace Async\Bridge;

use LogicException;
use PDO;

use function Async\isolate;

/**
 * The levels of transaction that each task is in, on one connection of a framework: first those that it has inherited, and then its own.
 *
 * @internal
 */
final class Nesting
{
    /** Each task has its own value, and starts with its parent's. */
    private ?Level $innermost = null;

    public function __construct()
    {
        isolate($this, 'innermost');
    }

    /** The calling task's innermost level. One that it has inherited may have ended since, or may never have covered it. */
    public function current(): ?Level
    {
        if ($this->innermost !== null && !$this->innermost->isOwn()) {
            $level = $this->innermost->surviving();
            $this->innermost = $level->binds() ? $level : null;
        }
        return $this->innermost;
    }

    public function enter(?PDO $pdo, int $depth): void
    {
        $this->innermost = new Level($pdo, $depth, $depth > 1 ? $this->innermost : null);
    }

    /** The calling task has closed its connection, which takes it out of its ancestors' levels. */
    public function forget(): void
    {
        $this->follow(0);
        $this->innermost = null;
    }

    /** How many of the calling task's levels are its ancestors'. */
    public function inheritedDepth(): int
    {
        $level = $this->current();
        while ($level?->isOwn()) {
            $level = $level->outer;
        }
        return $level->depth ?? 0;
    }

    /** The calling task is about to commit or roll back its levels beyond that depth, which must be its own. */
    public function end(int $depth, bool $commits): void
    {
        if ($depth < $this->inheritedDepth()) {
            throw new LogicException('Only the task that began a transaction can commit it or roll it back. Throw an exception to that task instead');
        }
        $this->mark($depth, $commits);
    }

    /** Notes how the calling task's own levels beyond that depth end. */
    public function mark(int $depth, bool $commits): void
    {
        $level = $this->innermost;
        while ($level !== null && $level->depth > $depth && $level->isOwn()) {
            $level->commits = $commits;
            $level = $level->outer;
        }
    }

    /** Closes the task's own levels that the framework no longer counts, runs their callbacks, and returns what it should count. */
    public function follow(int $count): int
    {
        $due = [];
        while ($this->innermost !== null && $this->innermost->depth > $count && $this->innermost->isOwn()) {
            array_push($due, ...$this->innermost->close());
            $this->innermost = $this->innermost->outer;
        }
        foreach ($due as $callback) {
            $callback();
        }
        return $this->current()->depth ?? 0;
    }
}
