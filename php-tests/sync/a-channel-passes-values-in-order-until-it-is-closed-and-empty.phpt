--TEST--
A channel passes values in order until it is closed and empty
--FILE--
<?php

use Async\Channel;
use Async\ChannelClosedException;

use function Async\{awaitAll, awaitAllSettled, channel, spawn, suspend};

require __DIR__ . '/../support/init.php';

$channel = channel(2);
$log = [];
$sender = spawn(function () use ($channel, &$log) {
    foreach ([1, null, 3, 4] as $value) {
        $channel->send($value);
        $log[] = "sent $value";
    }
    $channel->close();
});
suspend();
same([2, ['sent 1', 'sent ']], [count($channel), $log]);
same(1, $channel->recv());
same(['value' => null, 'ok' => true], (array) $channel->next());
same([3, 4], iterator_to_array($channel));
same([true, null, ['value' => null, 'ok' => false]], [$channel->isClosed(), $channel->recv(), (array) $channel->next()]);
throws(ChannelClosedException::class, fn () => $channel->send(5), 'closed channel');
$channel->close();

// Both sides are served in order of arrival, and one that comes later does not take a waiter's value.
$channel = new Channel(5);
$receivers = array_map(fn () => spawn($channel->recv(...)), range(1, 3));
suspend();
array_map($channel->send(...), ['a', 'b', 'c', 'd']);
same(['d', ['a', 'b', 'c']], [$channel->recv(), awaitAll(...$receivers)]);
$channel = channel();
array_map(fn ($value) => spawn($channel->send(...), $value), ['a', 'b', 'c']);
suspend();
same([0, 'a', 'b', 'c'], [count($channel), $channel->recv(), $channel->recv(), $channel->recv()]);

// Values of cancelled receivers go on in their order.
$receivers = array_map(fn () => spawn($channel->recv(...)), range(1, 3));
suspend();
array_map($channel->send(...), ['a', 'b', 'c']);
$receivers[0]->cancel();
$receivers[2]->cancel();
same([null, 'a', null], array_column(awaitAllSettled(...$receivers), 'value'));
same(['b', 'c'], [$channel->recv(), $channel->recv()]);

// Closing fails the senders that wait, and ends the receivers.
[$full, $empty] = [channel(1), channel()];
$full->send('kept');
[$sender, $receiver] = [spawn($full->send(...), 'refused'), spawn($empty->next(...))];
suspend();
$full->close();
$empty->close();
throws(ChannelClosedException::class, $sender->await(...));
same([false, ['kept']], [$receiver->await()->ok, iterator_to_array($full)]);

throws(ValueError::class, fn () => channel(-1), 'Argument #1 ($capacity) must be greater than or equal to 0');
throws(Error::class, fn () => $full->next()->ok = true, 'Cannot modify readonly property');
throws(Error::class, fn () => $full->__construct(), 'Cannot call constructor twice');

// The value of a receiver that was cancelled and has not run yet comes first, and before the end.
$channel = channel(5);
$receiver = spawn($channel->recv(...));
suspend();
array_map($channel->send(...), [1, 2]);
$channel->close();
$receiver->cancel();
same([2, [1, 2], false], [count($channel), iterator_to_array($channel), $receiver->join()->ok]);

// A signal handler may be what sends.
$channel = channel(1);
pcntl_async_signals(true);
pcntl_signal(SIGALRM, fn (int $signal) => $channel->send($signal));
pcntl_alarm(1);
same(SIGALRM, $channel->recv());
echo "ok\n";
?>
--EXPECT--
ok
