--TEST--
Await gives the value or the same exception every time
--FILE--
<?php

use Async\Task;

use function Async\await;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

$task = spawn('str_repeat', 'ab', 2);
same([false, 'abab', 'abab', true], [$task->isDone(), await($task), $task->await(), $task->isDone()]);
$failing = spawn(fn () => throw new DomainException());
same(throws(DomainException::class, $failing->await(...)), throws(DomainException::class, fn () => await($failing)));
$self = spawn(Task::current(...));
same([$self, Task::current(), 0], [await($self), Task::current(), Task::current()->getId()]);
holds($self->getId() > $failing->getId());
echo "ok\n";
?>
--EXPECT--
ok
