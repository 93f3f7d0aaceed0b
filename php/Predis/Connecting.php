<?php

declare(strict_types=1);

namespace Async\Bridge\Predis;

use Closure;
use Predis\Connection\NodeConnectionInterface;

/**
 * Predis connects at its first command. If that let other tasks run, each would connect too and replace the others' socket,
 * or send its command ahead of AUTH and SELECT. So connecting, with those commands, does not yield.
 *
 * @internal
 */
final class Connecting
{
    private static bool $mayBeUnderWay = false;

    /**
     * @template T
     * @param Closure(): T $connect
     * @return T
     */
    public static function begin(Closure $connect): mixed
    {
        self::$mayBeUnderWay = true;
        return self::withoutYielding($connect);
    }

    /** Whether the caller is one of those commands. */
    public static function isUnderWay(): bool
    {
        /** @var list<array{function: string, class?: string}> $callers */
        $callers = self::$mayBeUnderWay ? debug_backtrace(DEBUG_BACKTRACE_IGNORE_ARGS, 8) : [];
        foreach ($callers as $caller) {
            if ($caller['function'] === 'connect' && is_a($caller['class'] ?? '', NodeConnectionInterface::class, true)) {
                return true;
            }
        }
        return self::$mayBeUnderWay = false;
    }

    /**
     * @template T
     * @param Closure(): T $call
     * @return T
     */
    public static function withoutYielding(Closure $call): mixed
    {
        $former = (string) ini_set('async_pool.yield', '0');
        try {
            return $call();
        } finally {
            ini_set('async_pool.yield', $former);
        }
    }
}
