--TEST--
A long lease warns once and names its line
--FILE--
<?php

use Async\Pool;

use function Async\delay;

require __DIR__ . '/../support/init.php';

Database::all(function (Database $db) {
    $pdo = $db->pooled(2);
    foreach ([new Pool(fn () => new stdClass(), 2), $db->pool(2), $pdo->getPool()] as $pool) {
        $pool->configure(leakThreshold: 0.02);
        $messages = warnings(function () use ($pool, &$held, &$line) {
            [$held, $line] = [$pool->acquire(), __LINE__];
            delay(0.1);
        });
        same(1, count($messages));
        holds(str_contains($messages[0], __FILE__ . ":$line"), $messages[0]);
        same([], warnings(fn () => $pool->release($held)));
    }
    $messages = warnings(function () use ($pdo, &$line) {
        [, $line] = [$pdo->beginTransaction(), __LINE__];
        delay(0.1);
        $pdo->commit();
    });
    same(1, count($messages));
    holds(str_contains($messages[0], __FILE__ . ":$line"), $messages[0]);
});
echo "ok\n";
?>
--EXPECT--
ok
