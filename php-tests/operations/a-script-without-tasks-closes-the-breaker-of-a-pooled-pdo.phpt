--TEST--
A script without tasks closes the breaker of a pooled pdo
--FILE--
<?php

use Async\CircuitBreakerState;
use Async\ConsecutiveFailures;

use function Async\delay;

require __DIR__ . '/../support/init.php';

Database::all(function (Database $db) {
    $pdo = $db->pooled(2);
    $pdo->getPool()->setCircuitBreakerStrategy(new ConsecutiveFailures());
    $pdo->getPool()->recover();
    same([1, 2], [(int) scalar($pdo, 'select 1'), (int) scalar($pdo, 'select 2')]);
    delay(0.001);
    same(CircuitBreakerState::ACTIVE, $pdo->getPool()->getState());
});
echo "ok\n";
?>
--EXPECT--
ok
