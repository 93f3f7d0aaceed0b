--TEST--
A command of another task does not inherit a file lock
--FILE--
<?php

use function Async\await;
use function Async\delay;
use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

$path = scratch() . '/locked';
$writers = [
    fn () => file_put_contents($path, 'a line', LOCK_EX | FILE_APPEND),
    fn () => [flock($file = fopen($path, 'c'), LOCK_EX), fclose($file)],
    fn () => (new SplFileObject($path, 'c'))->flock(LOCK_EX),
];
foreach ($writers as $write) {
    flock($holder = fopen($path, 'ce'), LOCK_EX);
    $writer = spawn($write);
    suspend();
    $command = spawn(fn () => exec('sleep 20'));
    delay(slack(0.05));
    fclose($holder);
    await($writer);
    holds(flock(fopen($path, 'ce'), LOCK_EX | LOCK_NB));
    $command->cancel();
    $command->join();
}
echo "ok\n";
?>
--EXPECT--
ok
