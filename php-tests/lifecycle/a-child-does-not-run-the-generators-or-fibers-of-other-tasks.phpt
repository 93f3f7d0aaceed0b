--TEST--
A child does not run the generators or fibers of other tasks
--DESCRIPTION--
The child must not destroy what it inherits, and leaves it to PHP's heap. So valgrind checks accesses here, but not leaks.
--ENV--
VALGRIND_OPTS=--trace-children-skip=* --leak-check=no
--EXTENSIONS--
pcntl
--FILE--
<?php

use function Async\delay;
use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

function steps()
{
    try {
        yield delay(100);
    } finally {
        echo "generator\n";
    }
}

function outerSteps()
{
    try {
        yield from steps();
    } finally {
        echo "outer generator\n";
    }
}

$tasks = [spawn(fn () => iterator_to_array(outerSteps())), spawn(fn () => (new Fiber(fn () => delay(100)))->start())];
suspend();
if (pcntl_fork() === 0) {
    exit(5);
}
pcntl_wait($status);
same(5 << 8, $status);
echo "parent\n";
array_map(fn ($task) => $task->cancel(), $tasks);
?>
--EXPECT--
parent
generator
outer generator
