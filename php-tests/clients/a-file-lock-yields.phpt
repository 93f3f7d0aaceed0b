--TEST--
A file lock yields
--FILE--
<?php

use function Async\awaitAll;
use function Async\delay;
use function Async\spawn;
use function Async\timeout;

require __DIR__ . '/../support/init.php';

$file = scratch() . '/lock';
$inside = 0;
concurrently(5, function () use ($file, &$inside) {
    same([true, 1], [flock($handle = fopen($file, 'c'), LOCK_EX), ++$inside]);
    delay(0.01);
    $inside--;
});

flock($held = fopen($file, 'c'), LOCK_EX);
$waits = [
    fn () => flock(fopen($file, 'c'), LOCK_SH),
    fn () => (new SplFileObject($file, 'c'))->flock(LOCK_EX),
    fn () => file_put_contents($file, 'x', LOCK_EX) === 1,
    fn () => file_put_contents($file, fopen(__FILE__, 'r'), LOCK_EX) > 1,
];
foreach ($waits as $wait) {
    throws(Async\TimeoutException::class, fn () => timeout(0.02, $wait));
}
same([false, 1], inTask(fn () => [flock(fopen($file, 'c'), LOCK_EX | LOCK_NB, $wouldBlock), $wouldBlock]));
$closed = spawn(fn ($handle) => flock($handle, LOCK_EX), $other = fopen($file, 'c'));
$tasks = array_map(spawn(...), $waits);
delay(0.02);
fclose($other);
throws(Error::class, $closed->await(...), 'was closed');
fclose($held);
same([true, true, true, true], awaitAll(...$tasks));
echo "ok\n";
?>
--EXPECT--
ok
