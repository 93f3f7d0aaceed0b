--TEST--
An object with isolated properties behaves as any other, whichever operation is a task's first on it
--FILE--
<?php

use function Async\{await, isolate, spawn, suspend};

require __DIR__ . '/../support/init.php';

final class Sample
{
    public int $number = 0;
    public array $list = [];
    public string $text = '';
    public ?object $other = null;
    private string $hidden = 'h';

    public function set(int $number)
    {
        $this->number = $number;
    }
}

function isolated()
{
    $sample = new Sample();
    array_map(fn ($name) => isolate($sample, $name), ['number', 'list', 'text', 'other', 'hidden']);
    return $sample;
}

$operations = [
    fn ($o) => $o->number, fn ($o) => ++$o->number, fn ($o) => $o->list[] = 1, fn ($o) => $o->text .= 'x', fn ($o) => isset($o->text),
    fn ($o) => $o->other ?? 'none', fn ($o) => (array) $o, get_object_vars(...), json_encode(...), serialize(...), fn ($o) => var_export($o, true),
    fn ($o) => print_r($o, true), fn ($o) => (array) clone $o, fn ($o) => http_build_query($o), fn ($o) => array_column([$o], 'number'),
    fn ($o) => (new ReflectionProperty($o, 'hidden'))->getValue($o), fn ($o) => [$copy = new Sample(), $copy->number = 7, $copy == $o][2],
    fn ($o) => [$copy = new Sample(), $copy->number = 7, $o == $copy][2], fn ($o) => $o->set(3), fn ($o) => sort($o->list),
    fn ($o) => throws(TypeError::class, fn () => $o->number = [])->getMessage(),
    function ($o) {
        unset($o->text);
    },
    function ($o) {
        foreach ($o as $name => $value) {
            [$seen[$name] = $value, suspend()];
        }
        return $seen;
    },
    function ($o) {
        $bound = &$o->number;
        [suspend(), $bound++, suspend()];
        return throws(TypeError::class, function () use (&$bound) {
            $bound = 'text';
        })::class;
    },
    // The engine keeps the property's address across this wait.
    fn ($o) => $o->text .= new class {
        public function __toString()
        {
            suspend();
            return 'late';
        }
    },
    // So it does while a Fiber is suspended in the middle of an operation.
    function ($o) {
        $fiber = new Fiber(fn () => $o->text .= new class {
            public function __toString()
            {
                Fiber::suspend();
                return 'late';
            }
        });
        [$o->text = str_repeat('x', 3), $fiber->start(), suspend(), $fiber->resume()];
    },
];
$sample = isolated();
foreach ($operations as $index => $operation) {
    $outcome = fn ($o) => [$o->number = 7, suspend(), $operation($o), suspend(), (array) $o];
    same(array_fill(0, 3, $outcome(new Sample())), concurrently(3, fn () => $outcome($sample)), "operation $index");
    same((array) new Sample(), (array) $sample, "after operation $index");
}

// These are hot enough for the JIT, which may write to a property without asking.
same([true, true], concurrently(2, function ($task) use ($sample) {
    for ($round = 0, $isRight = true; $round < 1000; $round++) {
        [$sample->set($task * 1000 + $round), suspend(), $isRight = $isRight && $sample->number === $task * 1000 + $round, suspend()];
    }
    return $isRight;
}));

same([true, true], concurrently(2, function ($task) use ($sample) {
    for ($round = 0, $isRight = true, $bound = &$sample->number; $round < 1000; $round++) {
        [suspend(), $sample->set($task + $round), $isRight = $isRight && $bound === $task + $round];
    }
    return $isRight;
}));

if (PHP_VERSION_ID >= 80400) {
    $hooked = eval('return new class { public $first = 1; public $second = 2; public $third { get => 3; } };');
    isolate($hooked, 'second');
    same([1, 2, 3], inTask(function () use ($hooked) {
        foreach ($hooked as $value) {
            [$seen[] = $value, suspend()];
        }
        return $seen;
    }));
    $class = new ReflectionClass(Sample::class);
    foreach ([$class->newLazyGhost(fn () => null), $class->newLazyProxy(fn () => new Sample())] as $lazy) {
        isolate($lazy, 'number');
        same([[1, 2], 0], [concurrently(2, fn ($task) => [$lazy->number = $task + 1, suspend(), $lazy->number][2]), $lazy->number]);
    }
}

// The collector sees through every task's values.
$cyclic = isolated();
[$cyclic->other, $weak] = [$cyclic, WeakReference::create($cyclic)];
$sleeper = spawn(fn () => [$weak->get()->list = [$weak->get()], suspend(), suspend()][1]);
suspend();
$sleeper->cancel();
[$sleeper->join(), $cyclic = null, gc_collect_cycles()];
same(null, $weak->get());

// A value goes as soon as no task has it.
$weak = WeakReference::create($sample->other = new stdClass());
inTask(fn () => $sample->other);
$sample->other = null;
same(null, $weak->get());

// This one has handlers of its own.
$list = new class extends ArrayObject {
    public $owner = 'nobody';
};
isolate($list, 'owner');
same([[0, 1], 'nobody'], [concurrently(2, fn ($task) => [$list->owner = $task, suspend(), $list->owner][2]), $list->owner]);
echo "ok\n";
?>
--EXPECT--
ok
