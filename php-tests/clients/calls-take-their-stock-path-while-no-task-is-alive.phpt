--TEST--
Calls take their stock path while no task is alive
--FILE--
<?php

use function Async\await;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

$url = httpServer();
$threads = fn () => count(glob('/proc/self/task/*'));
$reactors = fn () => count(preg_grep('/eventpoll/', array_map(fn ($file) => (string) @readlink($file), glob('/proc/self/fd/*'))));
usleep(1000);
same('text', file_get_contents("$url/0.01/text"));
same('127.0.0.1', gethostbyname('localhost'));
same([1, 0], [$threads(), $reactors()]);

// A signal cuts a stock sleep short, also once tasks have come and gone.
await(spawn(usleep(...), 1000));
pcntl_signal(SIGALRM, fn () => null);
pcntl_alarm(1);
holds(within(3.0, fn () => sleep(10)) > 0);
echo "ok\n";
?>
--EXPECT--
ok
