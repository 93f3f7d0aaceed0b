--TEST--
A dedicated connection stays with its task until that ends
--FILE--
<?php

use function Async\delay;

require __DIR__ . '/../support/init.php';

Database::all(function (Database $db) {
    $pdo = $db->pooled(1, [PDO::ATTR_POOL_DEDICATED => true]);
    $events = [];
    concurrently(3, function (int $number) use ($pdo, &$events) {
        $events[] = scalar($pdo, "select 'first of $number'");
        // Longer than an ordinary task may keep others waiting.
        delay($number === 0 ? 0.15 : 0.005);
        $events[] = scalar($pdo, "select 'last of $number'");
    });
    same(['first of 0', 'last of 0', 'first of 1', 'last of 1', 'first of 2', 'last of 2'], $events);
    same('1 0 0 1 0', stats($pdo->getPool()));
});
echo "ok\n";
?>
--EXPECT--
ok
