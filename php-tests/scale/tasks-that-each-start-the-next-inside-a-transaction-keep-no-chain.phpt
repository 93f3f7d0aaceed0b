--TEST--
Tasks that each start the next inside a transaction keep no chain of ancestors
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$pdo = Database::named('pgsql')->pooled(2);
$done = new Async\Channel(1);
$job = function (int $left) use (&$job, $pdo, $done) {
    $pdo->beginTransaction();
    $left ? Async\daemon($job, $left - 1) : $done->send(true);
    $pdo->commit();
};
$residentAfter = function (int $jobs) use ($job, $done) {
    Async\daemon($job, $jobs);
    $done->recv();
    return (int) explode(' ', file_get_contents('/proc/self/statm'))[1] * 4096;
};
$before = $residentAfter(500);
$growth = $residentAfter(6000) - $before;
holds($growth < 1_500_000, "$growth bytes have been added");
echo "ok\n";
?>
--EXPECT--
ok
