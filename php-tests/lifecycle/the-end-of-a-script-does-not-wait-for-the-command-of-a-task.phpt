--TEST--
The end of a script does not wait for the command of a task
--FILE--
<?php

use function Async\delay;
use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

foreach (['exit(3)' => 3, 'eval("function same() {}")' => 255] as $end => $expected) {
    $code = <<<'PHP'
        spawn(fn () => exec('sleep 90'));
        spawn(fn () => shell_exec('sleep 90'));
        spawn(fn () => fgets(popen('sleep 90', 'r')));
        spawn(function () { $pipe = popen('sleep 90', 'w'); delay(90); });
        PHP;
    same($expected, within(4, fn () => script("$code spawn(fn () => [delay(0.1), $end]); system('sleep 90');"))[0]);
}

// The command of a task that has returned is the script's own.
$file = scratch() . '/written';
script("\$pipe = inTask(fn () => popen('sleep 0.2; cat > $file', 'w')); fwrite(\$pipe, 'kept'); spawn(delay(...), 90); suspend(); exit;");
same('kept', file_get_contents($file));
echo "ok\n";
?>
--EXPECT--
ok
