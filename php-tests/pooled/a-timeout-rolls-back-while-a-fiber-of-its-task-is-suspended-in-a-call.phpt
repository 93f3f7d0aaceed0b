--TEST--
A timeout rolls back while a Fiber of its task is suspended in a call
--FILE--
<?php

use function Async\delay;
use function Async\suspend;
use function Async\timeout;

require __DIR__ . '/../support/init.php';

$db = Database::named('sqlite');
$db->table('writes');
$pdo = $db->pooled(1);
driverCall($pdo, 'sqliteCreateFunction', 'pause', fn () => Fiber::suspend());
($fiber = new Fiber(fn () => scalar($pdo, 'select pause()')))->start();
throws(Async\TimeoutException::class, fn () => timeout(slack(0.05), function () use ($pdo) {
    $pdo->beginTransaction();
    $pdo->exec('insert into writes (v) values (1)');
    delay(60);
}));
same([false, 0], [$pdo->inTransaction(), scalar($pdo, 'select count(*) from writes')]);
$fiber->resume();
echo "ok\n";
?>
--EXPECT--
ok
