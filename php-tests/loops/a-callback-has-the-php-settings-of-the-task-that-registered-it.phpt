--TEST--
A callback has the PHP settings of the task that registered it
--INI--
date.timezone=UTC
--SKIPIF--
<?php
require __DIR__ . '/skip.inc';
?>
--FILE--
<?php

use Revolt\EventLoop;

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/event-loops.php';

$inZone = fn (string $zone, Closure $body) => inTask(fn () => [date_default_timezone_set($zone), $body(), date_default_timezone_set('UTC')][1]);
$seen = new ArrayObject();
[$one, $other] = stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, 0);
fwrite($other, 'x');
$register = function () use ($seen, $one) {
    $once = fn (string $id) => $seen->append([EventLoop::cancel($id), date('e')][1]);
    EventLoop::queue(fn () => $seen->append(date('e')));
    [EventLoop::defer($once), EventLoop::delay(0, $once), EventLoop::onReadable($one, $once), EventLoop::onWritable($one, $once)];
    $calls = 0;
    EventLoop::repeat(0, function (string $id) use ($seen, $once, &$calls) {
        ++$calls === 2 ? $once($id) : $seen->append(date('e'));
    });
};
$inZone('Asia/Tokyo', $register);
$register();
EventLoop::run();
$counts = array_count_values($seen->exchangeArray([]));
same([7, 7], [$counts['Asia/Tokyo'], $counts['UTC']]);

// What is suspended goes on with its own, and not with those of the task that resumes it.
$signal = new Amp\DeferredFuture();
$wait = fn () => $seen->append([$signal->getFuture()->await(), date('e')][1]);
Amp\async($wait);
$inZone('Asia/Tokyo', fn () => Amp\async($wait));
$inZone('Europe/Oslo', fn () => (new Fiber($wait))->start());
Amp\delay(0);
$inZone('America/Lima', $signal->complete(...));
EventLoop::run();
$seen->asort();
same(['Asia/Tokyo', 'Europe/Oslo', 'UTC'], array_values($seen->getArrayCopy()));

// Futures that are suspended inside json_encode() do not take each other for a cycle.
$product = new class implements JsonSerializable {
    public function jsonSerialize(): string
    {
        Amp\delay(0);
        return 'tea';
    }
};
same(['"tea"', '"tea"'], array_values(Amp\Future\await([Amp\async(json_encode(...), $product), Amp\async(json_encode(...), $product)])));
echo "ok\n";
?>
--EXPECT--
ok
