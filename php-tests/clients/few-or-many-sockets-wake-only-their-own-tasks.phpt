--TEST--
Few or many sockets wake only their own tasks, also when descriptors are reused
--FILE--
<?php

use function Async\{await, delay, spawn};

require __DIR__ . '/../support/init.php';

foreach ([3, 100, 3, 300] as $count) {
    $pairs = array_map(fn () => stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, 0), range(1, $count));
    $select = function ($stream) {
        [$read, $none] = [[$stream], null];
        return stream_select($read, $none, $none, 60);
    };

    // These waits end without an event, and leave their entries behind.
    $given = array_map(fn ($pair) => spawn($select, $pair[0]), $pairs);
    delay(0.01);
    array_map(fn ($task) => $task->cancel(), $given);

    $readers = array_map(fn ($pair) => spawn(fgets(...), $pair[0]), $pairs);
    same(1, await(spawn($select, fopen(__FILE__, 'r'))), 'a regular file is always ready');
    foreach (array_reverse($pairs, true) as $index => $pair) {
        same($index + 1, count(array_filter($readers, fn ($task) => !$task->isDone())));
        fwrite($pair[1], "$index\n");
        same("$index\n", await($readers[$index]));
    }
    $pairs = $pair = null;
}
echo "ok\n";
?>
--EXPECT--
ok
