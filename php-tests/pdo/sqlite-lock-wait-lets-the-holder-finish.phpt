--TEST--
Sqlite lock wait lets the holder finish
--FILE--
<?php

use Async\TimeoutException;

use function Async\delay;
use function Async\spawn;
use function Async\timeout;

require __DIR__ . '/../support/init.php';

$db = Database::named('sqlite');
$db->table('locks');
$pool = $db->pool(4);
$ticks = 0;
$ticker = spawn(function () use (&$ticks) {
    for (;; $ticks++) {
        delay(0.01);
    }
});
concurrently(4, fn ($number) => $pool->with(function (PDO $pdo) use ($number) {
    $pdo->exec('begin immediate');
    $pdo->exec("insert into locks (v) values ($number)");
    delay(0.05);
    $pdo->exec('commit');
}));
$ticker->cancel();
same([0, 1, 2, 3], $db->column('select v from locks order by v'));
holds($ticks >= 5, 'timers keep firing');

$db->admin()->exec('begin immediate');
within(1, fn () => throws(TimeoutException::class, fn () => timeout(0.05, fn () => $pool->with(fn (PDO $pdo) => $pdo->exec('delete from locks')))));
same(1, $pool->stats()['discarded']);
echo "ok\n";
?>
--EXPECT--
ok
