--TEST--
A signal handler cancels waiting tasks
--EXTENSIONS--
pcntl
posix
--FILE--
<?php

use Async\CancelledException;
use Async\Pool;

use function Async\await_all;
use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

pcntl_async_signals(true);
Database::servers(function (Database $database) {
    [$db, $pool] = [$database->pooled(), new Pool(fn () => new stdClass(), 1)];
    $held = $pool->acquire();
    $tasks = [spawn(fn () => delay(100)), spawn(fn () => $db->query($database->sleep(100))), spawn(fn () => $pool->acquire()), spawn(fn () => sleep(100))];
    pcntl_signal(SIGUSR1, fn () => array_map(fn ($task) => $task->cancel(), $tasks));
    delay(0.1);
    background(['sh', '-c', 'sleep 0.2; kill -USR1 ' . getmypid()]);
    [, $errors] = within(3, fn () => await_all($tasks));
    same(array_fill(0, 4, CancelledException::class), array_map(get_class(...), $errors));
    same(1, (int) scalar($db, 'select 1'));
});
echo "ok\n";
?>
--EXPECT--
ok
