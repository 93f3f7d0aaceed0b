<?php

// Tasks of a Laravel application that have each changed its services: CONTENDER CASE COUNT DEPTH. It needs no server.

declare(strict_types=1);

use function Async\await;
use function Async\awaitAll;
use function Async\delay;
use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../php-tests/support/init.php';
require __DIR__ . '/../php-tests/support/laravel-site.php';
require __DIR__ . '/../php/bootstrap.php';

/** Runs the body beneath that many calls of a method. */
final class Stack
{
    public function run(int $depth, Closure $body): void
    {
        $depth > 0 ? $this->run($depth - 1, $body) : $body();
    }
}

[$case, $count, $depth] = [$argv[2], (int) $argv[3], (int) ($argv[4] ?? 0)];
site(Database::named('sqlite'));
$serve = static fn (int $number, Closure $body): Async\Task => spawn(static function () use ($number, $depth, $body): void {
    become($number);
    (new Stack())->run($depth, $body);
});
if ($case === 'switch') {
    awaitAll(...array_map(fn (int $number): Async\Task => $serve($number, static function () use ($count): void {
        for ($round = 0; $round < $count; $round += 2) {
            suspend();
        }
    }), [1, 2]));
} elseif ($case === 'spawn') {
    await($serve(1, static function () use ($count): void {
        for ($round = 0; $round < $count; $round++) {
            await(spawn(static fn (): int => 1));
        }
    }));
} else {
    await($serve(1, static fn () => null));
    $before = (int) (getrusage()['ru_maxrss'] ?? 0);
    array_map(fn (int $number): Async\Task => spawn(static fn (): array => [config(['app.name' => "tenant $number"]), delay(0.1)]), range(1, $count));
    suspend();
    echo ((int) (getrusage()['ru_maxrss'] ?? 0) - $before) / $count;
}
