--TEST--
A warning raised as a task ends names the task
--FILE--
<?php

use function Async\async;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

// The stream is closed as the task's result is dropped, when no PHP function is running.
$messages = warnings(fn () => async(function () {
    spawn(function () {
        stream_filter_append($stream = fopen('php://memory', 'w'), 'convert.iconv.UTF-8/UTF-16');
        fwrite($stream, "\xE2\x82");
        return $stream;
    });
}));
holds(str_starts_with($messages[0], '{task}(): iconv stream filter'), $messages[0]);
echo "ok\n";
?>
--EXPECT--
ok
