--TEST--
A handler is its task's
--FILE--
<?php

use function Async\await;
use function Async\awaitAll;
use function Async\delay;
use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

$seen = [];
$handler = function (string $name) use (&$seen) {
    return function ($level, $message) use (&$seen, $name) {
        $seen[] = "$name:$message";
    };
};
$take = function () use (&$seen) {
    [$text, $seen] = [implode(' ', $seen), []];
    return $text;
};
set_error_handler($main = $handler('main'));
$guarded = function (string $name) use ($handler, $main) {
    same($main, set_error_handler($handler($name)));
    suspend();
    trigger_error($name);
    inTask(trigger_error(...), "child of $name");
    same(true, restore_error_handler());
    suspend();
    trigger_error("after $name");
};
awaitAll(spawn($guarded, 'a'), spawn($guarded, 'b'), spawn(fn () => [suspend(), trigger_error('c')]));
same('a:a b:b main:c a:child of a b:child of b main:after a main:after b', $take());

// A child outlives the handler that it has inherited.
await(inTask(function () use ($handler) {
    set_error_handler($handler('parent'));
    $child = spawn(fn () => [delay(0.005), trigger_error('late')]);
    suspend();
    restore_error_handler();
    return $child;
}));
same('main:late', $take());

// A handler that waits is not called for its own errors, and still serves the others.
inTask(function () use (&$seen) {
    set_error_handler(function ($level, $message) use (&$seen) {
        set_error_handler(null);
        restore_error_handler();
        suspend();
        @trigger_error('inner');
        $seen[] = $message;
    });
    concurrently(2, fn ($number) => [trigger_error("first $number"), trigger_error("second $number")]);
    restore_error_handler();
});
same('first 0 first 1 second 0 second 1', $take());

inTask(set_error_handler(...), $handler('left'));
trigger_error('one');
restore_error_handler();
trigger_error('two');
same('left:one main:two', $take());

set_exception_handler($main);
concurrently(2, function () use ($main, $handler) {
    same($main, set_exception_handler($own = $handler('own')));
    suspend();
    same($own, inTask(fn () => [set_exception_handler(null), restore_exception_handler()][0]));
    restore_exception_handler();
});
same($main, set_exception_handler(null));
same([0, 'left'], script('inTask(fn () => set_exception_handler(fn () => print("left"))); throw new Exception();'));

// Everybody's handler has once set and restored another inside itself.
set_error_handler(function ($level, $message) use (&$seen) {
    set_error_handler(null);
    restore_error_handler();
    delay(0.001);
    $seen[] = $message;
});
trigger_error('main');
concurrently(2, fn ($number) => trigger_error("task $number"));
same('main task 0 task 1', $take());

// A child outlives an inherited handler that is null.
inTask(function () use ($handler) {
    set_error_handler($handler('outer'));
    set_error_handler(null);
    $child = spawn(fn () => [suspend(), trigger_error('late')]);
    suspend();
    restore_error_handler();
    await($child);
    restore_error_handler();
});
same('outer:late', $take());
echo "ok\n";
?>
--EXPECT--
ok
