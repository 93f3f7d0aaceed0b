--TEST--
Safety pclose and gzclose wake the tasks inside a stream
--FILE--
<?php

use function Async\awaitAll;
use function Async\spawn;
use function Async\suspend;
use function Async\timeout;

require __DIR__ . '/../support/init.php';

foreach (array_filter(['pclose', 'gzclose'], function_exists(...)) as $close) {
    [$near, $far] = stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, 0);
    $readers = [spawn(fgets(...), $near), spawn(fgets(...), $near)];
    $outcomes = array_map(fn ($reader) => spawn(throws(...), Error::class, $reader->await(...)), $readers);
    suspend();
    $close($near);
    timeout(slack(2), fn () => awaitAll(...$outcomes));
    same([false, ''], [is_resource($near), stream_get_contents($far)], $close);
}
echo "ok\n";
?>
--EXPECT--
ok
