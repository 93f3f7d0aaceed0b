--TEST--
An output buffer is its task's
--FILE--
<?php

use function Async\await;
use function Async\awaitAll;
use function Async\delay;
use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

$capture = function (Closure $body) {
    ob_start();
    $body();
    return ob_get_clean();
};
$say = function (string $text) {
    foreach (str_split($text) as $letter) {
        echo $letter;
        suspend();
    }
};
same(['abc', 'xyz'], awaitAll(spawn($capture, fn () => $say('abc')), spawn($capture, fn () => $say('xyz'))));
same('axby', $capture(fn () => awaitAll(spawn($say, 'ab'), spawn($say, 'xy'))), "the main script's is everybody's");
same(['axby', '12'], awaitAll(spawn($capture, fn () => awaitAll(spawn($say, 'ab'), spawn($say, 'xy'))), spawn($capture, fn () => $say('12'))));

// A child outlives the buffer that it has inherited, with one of its own above it.
same('late[kid]', $capture(function () use ($capture, $say) {
    same('early', inTask($capture, function () use (&$child) {
        $child = spawn(function () {
            echo 'early';
            ob_start(fn ($text) => "[$text]");
            delay(slack(0.01));
            echo 'kid';
        });
        spawn(fn () => [delay(slack(0.005)), print('late')]);
        suspend();
    }));
    await($child);
}));

// Those left open are flushed, even if they refuse to be removed, and whatever their task's end.
same('(A)b', $capture(function () {
    inTask(fn () => [ob_start(fn ($text) => "($text)", 0, 0), ob_start(fn ($text) => strtoupper($text)), print('a')]);
    throws(DomainException::class, fn () => inTask(fn () => [ob_start(), print('b'), throw new DomainException()]));
}));
throws(DomainException::class, fn () => inTask(fn () => ob_start(fn () => throw new DomainException())));

// A task may end a buffer that is not its own, and start one that gets the same address.
same('kept', $capture(fn () => inTask(function () {
    ob_start();
    inTask(fn () => [ob_end_clean(), ob_start(), suspend(), print('kept')]);
    same(1, ob_get_level());
})));
same(0, ob_get_level());
same([3, 'onetwo'], script('spawn(fn () => [ob_start(), print("two"), delay(9)]); suspend(); echo "one"; exit(3);'));
echo "ok\n";
?>
--EXPECT--
ok
