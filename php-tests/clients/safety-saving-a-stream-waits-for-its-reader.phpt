--TEST--
Safety saving a stream waits for its reader
--FILE--
<?php

use function Async\awaitAll;
use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

[$reading, $writing] = stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, 0);
$path = scratch() . '/rest';
$tasks = [spawn(fgets(...), $reading), spawn(file_put_contents(...), $path, $reading)];
delay(0.02);
fwrite($writing, "line\nrest");
fclose($writing);
same(["line\n", 4], within(1.0, fn () => awaitAll(...$tasks)));
same('rest', file_get_contents($path));
echo "ok\n";
?>
--EXPECT--
ok
