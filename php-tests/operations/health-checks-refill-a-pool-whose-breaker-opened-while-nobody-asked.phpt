--TEST--
Health checks refill a pool whose breaker opened while nobody asked
--FILE--
<?php

use Async\CircuitBreakerState;
use Async\ConsecutiveFailures;
use Async\Pool;

use function Async\delay;

require __DIR__ . '/../support/init.php';

$isDown = true;
$pool = new Pool(function () use (&$isDown) {
    return $isDown ? throw new RuntimeException('down') : new stdClass();
}, 4);
$pool->setCircuitBreakerStrategy(new ConsecutiveFailures(2, 0.05));
$pool->configure(min: 2, healthcheckInterval: 0.02);
eventually(fn () => $pool->getState() === CircuitBreakerState::INACTIVE);
$isDown = false;
eventually(fn () => $pool->idleCount() === 2);
same([0, 1, 2], concurrently(3, fn ($number) => $pool->with(function () use ($number) {
    delay(0.01);
    return $number;
})));
echo "ok\n";
?>
--EXPECT--
ok
