<?php

declare(strict_types=1);

namespace Async\Bridge\PHPUnit;

use Async\Task;
use Async\TaskGroup;
use Fiber;
use PHPUnit\Framework\Assert;
use Throwable;

use function Async\dump;
use function Async\group;
use function Async\shield;
use function Async\suspend;
use function Async\tasks;

/**
 * PHPUnit lets nothing wrap a test. So a Fiber enters a group before it and stays suspended there, which keeps the group open.
 *
 * @internal
 */
final class Scope
{
    /** @var array{Fiber, TaskGroup}|null */
    private static ?array $open = null;

    public static function open(): void
    {
        self::closeSilently();
        $fiber = new Fiber(static fn (): mixed => group(Fiber::suspend(...)));
        /** @var TaskGroup $group */
        $group = $fiber->start();
        self::$open = [$fiber, $group];
    }

    public static function close(): void
    {
        if (self::$open === null) {
            return;
        }
        [[$fiber, $group], self::$open] = [self::$open, null];
        // A task that has not started yet gets to show why it fails.
        shield(suspend(...));
        $ids = static fn (): array => array_map(static fn (Task $task): int => $task->getId(), tasks());
        [$before, $description] = [$ids(), dump()];
        $group->cancel();
        $fiber->resume();
        if (array_diff($before, $ids()) !== []) {
            Assert::fail("The test has left tasks running:\n$description");
        }
    }

    /** PHPUnit skips the hook that closes it when tearDown() throws. */
    public static function closeSilently(): void
    {
        try {
            self::close();
        } catch (Throwable) {
            // That test has failed already.
        }
    }
}
