--TEST--
Rows that a Fiber leaves after its task has ended pin the connection
--FILE--
<?php

use function Async\suspend;

require __DIR__ . '/../support/init.php';

$db = Database::named('sqlite');
$pdo = $db->pooled(2);
driverCall($pdo, 'sqliteCreateFunction', 'pause', fn ($number) => $number === 1 ? Fiber::suspend() : $number);
$fiber = new Fiber(fn () => $pdo->query("select pause(n) from ({$db->series(3)})"));
inTask($fiber->start(...));
$fiber->resume();
same(1, $pdo->getPool()->activeCount());
same([null, 2, 3], $fiber->getReturn()->fetchAll(PDO::FETCH_COLUMN));
same(0, $pdo->getPool()->activeCount());
echo "ok\n";
?>
--EXPECT--
ok
