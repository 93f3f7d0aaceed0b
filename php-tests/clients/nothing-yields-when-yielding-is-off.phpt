--TEST--
Nothing yields when yielding is off
--INI--
async_pool.yield=0
--FILE--
<?php

use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

$url = httpServer();
$calls = [fn () => usleep(20000), fn () => file_get_contents("$url/0.02/x"), fn () => gethostbyname('localhost'), fn () => Database::named('pgsql')->plain()->query('select pg_sleep(0.02)')];
foreach ($calls as $number => $call) {
    $other = spawn(fn () => null);
    $call();
    same(false, $other->isDone(), "call $number");
    delay(0.001);
    same(true, $other->isDone());
}
echo "ok\n";
?>
--EXPECT--
ok
