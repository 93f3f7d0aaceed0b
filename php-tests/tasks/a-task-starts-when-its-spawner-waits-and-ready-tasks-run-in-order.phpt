--TEST--
A task starts when its spawner waits and ready tasks run in order
--FILE--
<?php

use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

foreach (['a', 'b', 'c'] as $name) {
    spawn(function (string $name, string $mark) {
        echo $name;
        suspend();
        echo $name, $mark;
    }, $name, mark: '!');
}
echo 'main ';
suspend();
echo ' main ';
?>
--EXPECT--
main abc main a!b!c!
