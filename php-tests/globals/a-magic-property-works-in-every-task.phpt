--TEST--
A magic property works in every task
--FILE--
<?php

use function Async\awaitAll;
use function Async\delay;
use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

class Lazy
{
    public array $calls = [];

    public function __get($name)
    {
        $wanted = $name;
        $name = 'changed';
        suspend();
        // The task's own guard is back, so this is no recursion.
        return $wanted === 'self' ? @$this->self ?? 'guarded' : strtoupper($wanted);
    }

    public function __set($name, $value)
    {
        suspend();
        $this->calls[] = "set $value";
    }

    public function __isset($name)
    {
        suspend();
        return $name !== 'self';
    }

    public function __unset($name)
    {
        suspend();
        $this->calls[] = 'unset';
    }
}

$lazy = new Lazy();
for ($round = 0; $round < 2; $round++) {
    same(['A', 'B', 'A', 'guarded', 'guarded'], concurrently(5, fn ($number) => $lazy->{['a', 'b', 'a', 'self', 'self'][$number]}));
    same([true, true], concurrently(2, fn () => isset($lazy->a)));
    same(['A', 'A'], concurrently(2, fn () => $lazy->a ?? null));
    same(['A', 'A'], concurrently(2, function () use ($lazy) {
        ($fiber = new Fiber(fn () => $lazy->a))->start();
        return $fiber->getReturn();
    }));
    concurrently(2, function ($number) use ($lazy) {
        $lazy->a = $number;
        unset($lazy->a);
    });
    same(['set 0', 'set 1', 'unset', 'unset'], array_splice($lazy->calls, 0));
}

// A Fiber that is suspended inside one property finishes while a task is parked in another.
$shared = new class {
    public function __get($name)
    {
        $name === 'slow' ? delay(0.01) : Fiber::getCurrent() && Fiber::suspend();
        return $name;
    }
};
($fiber = new Fiber(fn () => $shared->quick))->start();
awaitAll(spawn(fn () => $shared->slow), spawn($fiber->resume(...)));
same('quick', $shared->quick);
echo "ok\n";
?>
--EXPECT--
ok
