--TEST--
Tasks wait for a class or a file that is being loaded
--FILE--
<?php

use function Async\await;
use function Async\awaitAll;
use function Async\delay;
use function Async\spawn;
use function Async\suspend;
use function Async\timeout;

require __DIR__ . '/../support/init.php';

$folder = scratch();
$loads = [];
spl_autoload_register(function (string $class) use ($folder, &$loads) {
    $loads[] = $class;
    delay(0.01);
    $class === 'Flaky' && count(array_keys($loads, 'Flaky')) === 1 && throw new DomainException();
    is_file("$folder/$class.php") && require "$folder/$class.php";
});
$files = [
    'Base' => 'class Base {}',
    'Derived' => 'class Derived extends Base {}',
    'Flaky' => 'class Flaky {}',
    'Slow' => 'Async\delay(0.3); if (true) { class Slow {} }',
    'Hen' => 'class_exists("Egg"); if (true) { class Hen {} }',
    'Egg' => 'class_exists("Hen"); if (true) { class Egg {} }',
    'Nest' => '$GLOBALS["inner"] = inTask(fn () => class_exists("Nest")); if (true) { class Nest {} }',
    'Narrow' => 'class Narrow extends Wide { function get(): Leaf {} }',
    'Wide' => 'class Wide { function get(): Base {} }',
    'Leaf' => 'class Leaf extends Base {}',
    'setup' => 'Async\delay(0.01); define("IS_SET_UP", true);',
    'one' => 'Async\delay(0.01); require_once __DIR__ . "/two.php"; return 1;',
    'two' => 'Async\delay(0.01); require_once __DIR__ . "/one.php"; return 2;',
    'app' => 'return inTask(fn () => inTask(fn () => require_once __FILE__));',
];
array_map(fn ($name) => file_put_contents("$folder/$name.php", "<?php $files[$name]"), array_keys($files));

// The later ones arrive while Derived is declared and waits for its parent.
same(array_fill(0, 4, 'Derived'), concurrently(4, fn ($number) => [delay($number * 0.006), new Derived()][1]::class));
same(['Derived', 'Base'], $loads);
same(array_fill(0, 8, true), concurrently(8, fn ($number) => [delay($number * 0.005), class_exists('Narrow')][1]));
same([false, false], concurrently(2, fn () => class_exists('Missing')));

[$first, $second] = [spawn(fn () => new Flaky()), spawn(fn () => new Flaky())];
throws(DomainException::class, $first->await(...));
same('Flaky', await($second)::class);

$loader = spawn(fn () => new Slow());
suspend();
throws(Async\TimeoutException::class, fn () => timeout(0.02, fn () => new Slow()));
throws(Error::class, fn () => withoutSwitching(fn () => new Slow()), 'Cannot wait');
same('Slow', await($loader)::class);

same([true, true], awaitAll(spawn(fn () => class_exists('Hen')), spawn(fn () => class_exists('Egg'))));
same([true, false], [class_exists('Nest'), $inner]);

same([true, true, true], concurrently(3, fn () => [require_once "$folder/setup.php", defined('IS_SET_UP')][1]));
same([1, 2], awaitAll(spawn(fn () => require_once "$folder/one.php"), spawn(fn () => include_once "$folder/two.php")));
same(true, require_once "$folder/app.php");

// A second class of the file waits for its parent, and so does a constant.
array_map(file_put_contents(...), ["$folder/Pair.php", "$folder/Late.php", "$folder/Source.php"], [
    '<?php class Helper extends Late {} class Pair extends Helper {}',
    '<?php Async\delay(0.05); if (true) { class Late {} }',
    '<?php class Source { const VALUE = 7; }',
]);
$pair = spawn(fn () => new Pair());
eventually(function () use (&$loads) {
    return in_array('Late', $loads);
});
same(['Helper', 'Pair'], [(new Helper())::class, await($pair)::class]);
$reader = new class {
    public const COPY = Source::VALUE;

    public function read($value = self::COPY)
    {
        return $value;
    }
};
same([7, 7], concurrently(2, fn () => $reader->read()));

// The compiler calls an error handler that waits.
set_error_handler(fn () => usleep(1000), E_DEPRECATED);
array_map(fn ($number) => file_put_contents("$folder/Old$number.php", "<?php class Old$number { function f(\$a = 1, \$b) {} function g() {} }"), [0, 1]);
same([true, true], concurrently(2, fn ($number) => @method_exists("Old$number", 'g')));

// A Fiber that is suspended in an autoloader finishes while a task is parked.
spl_autoload_register(fn ($class) => $class === 'Twice' && (Fiber::getCurrent() ? Fiber::suspend() : eval('class Twice {}')), prepend: true);
($fiber = new Fiber(fn () => class_exists('Twice')))->start();
awaitAll(spawn(delay(...), 0.05), spawn($fiber->resume(...)));
holds(class_exists('Twice'));
echo "ok\n";
?>
--EXPECT--
ok
