--TEST--
A deadlock among holders is reported while other tasks are busy
--FILE--
<?php

use function Async\awaitAll;
use function Async\delay;
use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

$ticker = spawn(function () {
    while (true) {
        delay(0.01);
    }
});
$reported = fn (Closure $body) => within(5, fn () => throws(Async\DeadlockException::class, $body, 'holds an object from pool'));

$pool = new Async\Pool(fn () => new stdClass(), 2);
$nested = fn () => $pool->with(fn () => [suspend(), $pool->with(fn () => 'inner')][1]);
[$results, $errors] = within(5, fn () => Async\await_all([spawn($nested), spawn($nested), spawn($pool->with(...), fn () => 'innocent')]));
same([[0 => 'inner', 2 => 'innocent'], Async\DeadlockException::class], [$results, $errors[1]::class]);

$other = new Async\Pool(fn () => new stdClass(), 1);
$pool->configure(max: 1);
$crossed = fn ($one, $two) => $one->with(fn () => [suspend(), $two->with(fn () => null)]);
$reported(fn () => awaitAll(spawn($crossed, $pool, $other), spawn($crossed, $other, $pool)));

Database::all(function (Database $db) use ($reported) {
    $pdo = $db->pooled(1);
    $pdo->beginTransaction();
    $reported(fn () => Async\request(fn () => scalar($pdo, 'select 1')));
    $pdo->rollBack();
});
$ticker->cancel();
echo "ok\n";
?>
--EXPECT--
ok
