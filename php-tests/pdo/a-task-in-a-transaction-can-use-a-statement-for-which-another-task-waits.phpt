--TEST--
A task in a transaction can use a statement for which another task waits
--FILE--
<?php

use function Async\awaitAll;
use function Async\delay;
use function Async\spawn;
use function Async\timeout;

require __DIR__ . '/../support/init.php';

Database::all(function (Database $db) {
    foreach ([$db->plain(), $db->pooled(1)] as $pdo) {
        $double = $pdo->prepare('select 2 * cast(? as decimal)');
        $run = fn (int $number) => $double->execute([$number]) ? (int) $double->fetchAll(PDO::FETCH_COLUMN)[0] : null;
        $holder = spawn(function () use ($pdo, $run) {
            $pdo->beginTransaction();
            delay(0.02);
            $result = $run(1);
            $pdo->commit();
            return $result;
        });
        same([2, 4], timeout(slack(3), fn () => awaitAll($holder, spawn($run, 2))));
    }
});
echo "ok\n";
?>
--EXPECT--
ok
