--TEST--
Mapping takes an item only when there is room
--FILE--
<?php

use Async\CancelledException;
use Async\Task;

use function Async\{channel, delay, eachConcurrent, mapConcurrent, mapSettled, suspend, tasks};

require __DIR__ . '/../support/init.php';

$state = (object) ['taken' => 0, 'ended' => 0];
$items = function (int $count) use ($state) {
    [$state->taken, $state->ended] = [0, 0];
    for ($number = $count; $number > 0; $number--) {
        same([0, true], [Task::current()->getId(), ++$state->taken - $state->ended <= 3]);
        yield "key $number" => $number;
    }
};
$work = function (int $number, string $key) use ($state) {
    delay($number % 3 / 1000);
    $state->ended++;
    return "$key in task " . Task::current()->getId();
};
same(['key 5' => 'key 5 in task 1', 'key 4' => 'key 4 in task 2', 'key 3' => 'key 3 in task 3'], array_slice(mapConcurrent($items(5), $work, 3), 0, 3));
eachConcurrent($items(20), $work, 3);
same(20, $state->ended);
same([[], ['x' => 'A', 5 => 'B']], [mapConcurrent([], $work, 1), mapConcurrent(['x' => 'a', 5 => 'b'], strtoupper(...), PHP_INT_MAX)]);

// The first failure stops the others and the input, also while that waits.
$failing = fn (int $number) => $number === 99 ? throw new DomainException() : delay(5);
within(2, fn () => throws(DomainException::class, fn () => mapConcurrent($items(100), $failing, 3)));
same([3, 1], [$state->taken, count(tasks())]);
($channel = channel(1))->send(99);
throws(DomainException::class, fn () => eachConcurrent($channel, $failing, 3));
$broken = function () {
    yield 1;
    throw new RangeException();
};
within(2, fn () => throws(RangeException::class, fn () => mapSettled($broken(), $failing, 3)));
throws(CancelledException::class, fn () => mapConcurrent([1], fn () => [Task::current()->cancel(), suspend()], 1));

$outcomes = mapSettled(['a' => 1, 'b' => 0, 'c' => 2], fn (int $number) => intdiv(4, $number), 2);
same(['a' => 4, 'b' => DivisionByZeroError::class, 'c' => 2], array_map(fn ($outcome) => $outcome->ok ? $outcome->value : $outcome->error::class, $outcomes));

$twice = function () {
    yield from [1];
    yield from [2];
};
throws(ValueError::class, fn () => mapConcurrent($twice(), fn () => 1, 2), 'must not yield the same key twice');
eachConcurrent($twice(), fn () => 1, 2);
throws(ValueError::class, fn () => eachConcurrent([], $work, 0), 'Argument #3 ($limit) must be greater than or equal to 1');
throws(TypeError::class, fn () => eachConcurrent(5, $work, 1), 'must be of type Traversable|array, int given');
echo "ok\n";
?>
--EXPECT--
ok
