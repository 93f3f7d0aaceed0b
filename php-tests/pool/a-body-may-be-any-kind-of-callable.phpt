--TEST--
The body of with() or of a task may be any kind of callable
--FILE--
<?php

use function Async\{await, spawn};

require __DIR__ . '/../support/init.php';

class Base
{
    public function __construct(private int $number = 7)
    {
    }

    public function bodies()
    {
        return [fn () => $this->number, static fn () => static::class, $this->secret(...), $this->missing(...), $this, [$this, 'absent']];
    }

    public function __invoke()
    {
        return 'invoked';
    }

    public function __call($name, $arguments)
    {
        return $name;
    }

    private function secret()
    {
        return 'secret';
    }
}

class Derived extends Base
{
}

$pool = new Async\Pool(fn () => new ArrayObject([1, 2]), 1);
$shared = 5;
foreach ([$pool->with(...), fn ($body) => await(spawn($body))] as $run) {
    same([7, 'Derived', 'secret', 'missing', 'invoked', 'absent'], array_map($run, (new Derived())->bodies()));
    same([1, 2], iterator_to_array($run(fn () => yield from [1, 2])));
    same(5, $run(function &() use (&$shared) {
        return $shared;
    }));
    throws(ArgumentCountError::class, fn () => $run(fn ($one, $two) => 0));
    throws(TypeError::class, fn () => $run(fn (): int => 'text'));

    // Far more variables than fit the page of a task's stack.
    $wide = eval('return function () {' . implode(array_map(fn ($n) => "\$v$n = $n;", range(1, 20_000))) . 'return $v20000; };');
    same(20_000, $run($wide));
}
same(2, $pool->with('count'));
same([1, 1], [$pool->with(fn (...$all) => count($all)), $pool->with(fn () => func_num_args())]);
throws(TypeError::class, fn () => $pool->with(fn (int $number) => 0));
foreach ([fn (&$object) => $object = null, fn (&...$all) => $all[0] = null] as $byReference) {
    same(1, count(warnings(fn () => $pool->with($byReference))));
}

$body = function () use (&$body) {
    $body = null;
    Async\suspend();
    return 'still running';
};
same('still running', call_user_func_array($pool->with(...), [&$body]));
same('1 0 0 1 0', stats($pool));
echo "ok\n";
?>
--EXPECT--
ok
