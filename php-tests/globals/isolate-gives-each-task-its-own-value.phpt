--TEST--
Isolate gives each task its own value
--FILE--
<?php

use function Async\await;
use function Async\delay;
use function Async\isolate;
use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

class Settings
{
    private static bool $isStrict = false;
    public static array $stack = ['main'];
    public static ?object $held = null;
    private int $depth = 0;
    public int $late;
    public readonly int $fixed;

    public static function strict(?bool $isOn = null)
    {
        return self::$isStrict = $isOn ?? self::$isStrict;
    }

    public function enter()
    {
        $depth = ++$this->depth;
        suspend();
        $this->depth--;
        return $depth;
    }
}

class Subclass extends Settings
{
}

$early = spawn(fn () => [delay(0.01), Settings::strict()][1]);
suspend();
isolate(Subclass::class, 'isStrict');
isolate('settings', 'stack', inherit: false);
Settings::strict(true);
Settings::$stack[] = 'later';
same([[true, false, false], [true, true, true]], concurrently(2, fn ($number) => [
    Settings::strict(),
    [Settings::strict((bool) $number), suspend(), Settings::strict()][2],
    inTask(Settings::strict(...)),
]));
same([['main', 0], ['main', 1]], concurrently(2, function ($number) {
    $bound = &Settings::$stack;
    suspend();
    $bound[] = $number;
    suspend();
    return Settings::$stack;
}));
same([false, true, ['main', 'later']], [await($early), Settings::strict(), Settings::$stack]);

// A task's value goes with the task, and its destructor may set another.
isolate(Settings::class, 'held');
inTask(function () use (&$weak) {
    $weak = WeakReference::create(Settings::$held = new class {
        public function __destruct()
        {
            Settings::$held = new stdClass();
        }
    });
    suspend();
});
same([null, null], [$weak->get(), Settings::$held]);

[$one, $other] = [new Subclass(), new Subclass()];
isolate($one, 'depth');
isolate($one, 'late');
same([[1, 1], [1, 2]], [concurrently(2, $one->enter(...)), concurrently(2, $other->enter(...))]);
same([true, false], concurrently(2, fn ($number) => [$number || $one->late = 1, suspend(), isset(get_object_vars($one)['late'])][2]));
$weak = WeakReference::create($one);
$sleeper = spawn(delay(...), 0.01);
suspend();
$one = null;
same(null, $weak->get());
await($sleeper);

isolate(Settings::class, 'depth', false);
same([1, 1, 1], concurrently(3, (new Subclass())->enter(...)));

throws(ValueError::class, fn () => isolate('Nobody', 'a'), 'Argument #1 ($target) must be an object or the name of a class');
throws(ValueError::class, fn () => isolate($other, 'none'), 'Subclass::$none is not declared');
throws(ValueError::class, fn () => isolate($other, 'fixed'), 'is readonly');
throws(ValueError::class, fn () => isolate(new Exception(), 'trace'), 'is built into PHP');
throws(TypeError::class, fn () => isolate([], 'a'), 'must be of type object|string');
echo "ok\n";
?>
--EXPECT--
ok
