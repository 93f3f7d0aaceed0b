<?php

declare(strict_types=1);

namespace Async\Bridge\Predis;

use Closure;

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

    /**
     * @template T
     * @param Closure(): T $read
     * @return T
     */
    public static function read(Closure $read): mixed
    {
        /** @var list<array{function: string}> $callers */
        $callers = self::$mayBeUnderWay ? debug_backtrace(DEBUG_BACKTRACE_IGNORE_ARGS, 6) : [];
        self::$mayBeUnderWay = in_array('connect', array_column($callers, 'function'), true);
        return self::$mayBeUnderWay ? self::withoutYielding($read) : $read();
    }

    /**
     * @template T
     * @param Closure(): T $call
     * @return T
     */
    private static function withoutYielding(Closure $call): mixed
    {
        $former = (string) ini_set('async_pool.yield', '0');
        try {
            return $call();
        } finally {
            ini_set('async_pool.yield', $former);
        }
    }
}
