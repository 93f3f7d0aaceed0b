<?php

// Callbacks of Revolt's loop that do nothing: CONTENDER CASE COUNT. The contender is our driver, or else Revolt's default.

declare(strict_types=1);

use Revolt\EventLoop;

[$contender, $case, $count] = [$argv[1] ?? '', $argv[2] ?? '', (int) ($argv[3] ?? 0)];
if ($contender === 'ours') {
    require __DIR__ . '/../php-tests/support/event-loops.php';
} else {
    require (string) getenv('EVENT_LOOPS_VENDOR') . '/autoload.php';
}

$nothing = static function (): void {
};
if ($case === 'stream') {
    EventLoop::onWritable(STDOUT, static function (string $id) use (&$count): void {
        if (--$count === 0) {
            EventLoop::cancel($id);
        }
    });
} elseif ($case === 'future') {
    EventLoop::queue(static function () use ($count, $nothing): void {
        while ($count-- > 0) {
            Amp\async($nothing)->await();
        }
    });
} elseif ($case === 'defer alone') {
    $next = static function () use (&$next, &$count): void {
        /** @var Closure(): void $next */
        if (--$count > 0) {
            EventLoop::defer($next);
        }
    };
    $next();
} else {
    for ($driver = EventLoop::getDriver(); $count > 0; $count--) {
        match ($case) {
            'queue' => $driver->queue($nothing),
            'defer' => $driver->defer($nothing),
            default => $driver->delay(0, $nothing),
        };
    }
}
EventLoop::run();
