--TEST--
Select fires exactly one case
--FILE--
<?php

use Async\ChannelClosedException;
use Async\SelectCase;

use function Async\{channel, select, selectNow, selectWithin, spawn, suspend};

require __DIR__ . '/../support/init.php';

[$a, $b] = [channel(1), channel(1)];
same([null, null], [selectNow([$a, $b]), selectNow([])]);
$start = microtime(true);
same(null, selectWithin(0.02, [$a, SelectCase::recv($b)]));
holds(microtime(true) - $start >= 0.02);

$a->send('a');
$b->send('b');
same(['index' => 7, 'value' => 'b', 'ok' => true, 'channel' => $b, 'isSend' => false], (array) select([7 => $b, 3 => $a]));
same(['index' => 1, 'value' => null, 'ok' => true, 'channel' => $b, 'isSend' => true], (array) select([SelectCase::send($a, 1), SelectCase::send($b, 2)]));
same(['a', 2], [$a->recv(), $b->recv()]);

// Two channels become ready before the selecting task runs.
$task = spawn(select(...), [$a, $b]);
suspend();
$b->send('first');
$a->send('second');
same(['first', 'second'], [$task->await()->value, $a->recv()]);

[$a, $b] = [channel(), channel()];
$task = spawn(select(...), [SelectCase::send($a, 'a'), SelectCase::send($b, 'b'), $a]);
suspend();
same(['b', null, 1], [$b->recv(), selectNow([$a]), $task->await()->index]);

$task = spawn(select(...), [$a, $b]);
suspend();
$b->close();
same([1, false], [$task->await()->index, $task->await()->ok]);
throws(ChannelClosedException::class, fn () => select([SelectCase::send($b, 1)]));
$task = spawn(select(...), [SelectCase::send($a, 1)]);
suspend();
$a->close();
throws(ChannelClosedException::class, $task->await(...));

throws(ValueError::class, fn () => select([]), 'Argument #1 ($cases) must not be empty');
throws(ValueError::class, fn () => selectNow(['name' => $a]), 'must have only int keys');
throws(TypeError::class, fn () => selectWithin(1, [$a, 5]), 'Argument #2 ($cases) must contain only Async\SelectCase and Async\Channel objects, int given');
throws(ValueError::class, fn () => selectWithin(-1, [$a]), 'greater than or equal to 0');
echo "ok\n";
?>
--EXPECT--
ok
