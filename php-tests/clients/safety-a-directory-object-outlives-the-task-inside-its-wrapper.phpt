--TEST--
Safety a Directory object outlives the task inside its wrapper
--FILE--
<?php

use function Async\await;
use function Async\delay;
use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

$wrapper = new class {
    public static array $events = [];
    public $context;

    public function __call(string $name, array $arguments)
    {
        self::$events[] = $name;
        if ($name === 'dir_readdir' || $name === 'dir_rewinddir') {
            try {
                delay(100);
            } finally {
                self::$events[] = 'left';
            }
        }
        return true;
    }
};
stream_wrapper_register('slow', $wrapper::class);

foreach (['read', 'rewind'] as $use) {
    foreach ([fn ($directory) => $directory->close(), fn ($directory) => closedir($directory->handle)] as $close) {
        $wrapper::$events = [];
        $directory = dir('slow://');
        $user = spawn(throws(...), Error::class, $directory->$use(...), 'was closed');
        suspend();
        $close($directory);
        same(['dir_opendir', "dir_{$use}dir", 'left', 'dir_closedir'], $wrapper::$events);
        await($user);
    }
}
echo "ok\n";
?>
--EXPECT--
ok
