<?php

// A failed assertion throws, so a test passes only if it reaches its last line and prints what it expects.

function same($expected, $actual, string $what = '')
{
    if ($expected !== $actual) {
        $show = fn ($value) => is_object($value) ? get_class($value) : substr(var_export($value, true), 0, 1500);
        throw new AssertionError(trim("$what: expected {$show($expected)}, got {$show($actual)}", ': '));
    }
}

function holds(bool $condition, string $what = 'the condition')
{
    same(true, $condition, $what);
}

/** Returns the exception. */
function throws(string $class, callable $body, string $text = '')
{
    try {
        $body();
    } catch (Throwable $thrown) {
        if (!$thrown instanceof $class || !str_contains($thrown->getMessage(), $text)) {
            throw new AssertionError("expected $class with \"$text\"", 0, $thrown);
        }
        return $thrown;
    }
    throw new AssertionError("expected $class with \"$text\", but nothing was thrown");
}

/** Seconds, stretched for valgrind. */
function slack(float $seconds)
{
    return getenv('USE_ZEND_ALLOC') === '0' ? $seconds * 20 : $seconds;
}

function within(float $seconds, callable $body)
{
    $start = hrtime(true);
    $result = $body();
    $took = (hrtime(true) - $start) / 1e9;
    holds($took < slack($seconds), "took $took s, more than $seconds s");
    return $result;
}

function eventually(callable $condition, float $seconds = 3.0)
{
    within($seconds, function () use ($condition, $seconds) {
        for ($end = microtime(true) + slack($seconds); !$condition() && microtime(true) < $end;) {
            Async\delay(0.005);
        }
    });
}

/** Runs the body in that many tasks, each given its number from 0, and returns their values. */
function concurrently(int $count, callable $body)
{
    return Async\awaitAll(...array_map(fn ($number) => Async\spawn($body, $number), range(0, $count - 1)));
}

/** Runs the body in a task of its own, to its end. */
function inTask(callable $body, ...$arguments)
{
    return Async\await(Async\spawn($body, ...$arguments));
}

/** Ten calls that take 0.2 s each overlap, and timeout() interrupts one that would take 20 s. */
function yields(callable $callTaking)
{
    within(1.2, fn () => concurrently(10, fn () => $callTaking(0.2)));
    within(1.0, fn () => throws(Async\TimeoutException::class, fn () => Async\timeout(slack(0.1), fn () => $callTaking(20))));
}

/** The gauges and counters of stats(), in its order. */
function stats(Async\Pool $pool)
{
    return implode(' ', $pool->stats());
}

/** Returns the messages of the warnings that the body raises. */
function warnings(callable $body)
{
    $messages = [];
    set_error_handler(function ($level, $message) use (&$messages) {
        $messages[] = $message;
    });
    try {
        $body();
    } finally {
        restore_error_handler();
    }
    return $messages;
}

/** Runs the body inside a destructor, where tasks cannot switch before PHP 8.4. */
function inDestructor(Closure $body)
{
    new class ($body) {
        public function __construct(private Closure $body)
        {
        }

        public function __destruct()
        {
            ($this->body)();
        }
    };
}

/** Runs the body inside an output handler, where tasks cannot switch in any PHP version. */
function withoutSwitching(Closure $body)
{
    ob_start(function () use ($body, &$result, &$thrown) {
        try {
            $result = $body();
        } catch (Throwable $thrown) {
        }
        return '';
    });
    ob_end_flush();
    return $thrown ? throw $thrown : $result;
}
