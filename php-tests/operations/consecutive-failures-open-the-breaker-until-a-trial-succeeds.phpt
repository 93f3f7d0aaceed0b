--TEST--
Consecutive failures open the breaker until a trial succeeds
--FILE--
<?php

use Async\CircuitBreakerState;
use Async\ConsecutiveFailures;
use Async\Pool;
use Async\ServiceUnavailableException;

use function Async\delay;

require __DIR__ . '/../support/init.php';

throws(ValueError::class, fn () => new ConsecutiveFailures(0), '$threshold');
throws(ValueError::class, fn () => new ConsecutiveFailures(cooldown: -1), '$cooldown');
$isDown = true;
$pool = new Pool(function () use (&$isDown) {
    return $isDown ? throw new DomainException() : new stdClass();
}, 2);
$pool->setCircuitBreakerStrategy(new ConsecutiveFailures(3, slack(0.3)));
$fail = function (CircuitBreakerState $then) use ($pool) {
    throws(DomainException::class, $pool->acquire(...));
    same($then, $pool->getState());
};
$fail(CircuitBreakerState::ACTIVE);
$fail(CircuitBreakerState::ACTIVE);
$isDown = false;
$pool->with(fn () => $pool->retireAll());
$isDown = true;
$fail(CircuitBreakerState::ACTIVE);
$fail(CircuitBreakerState::ACTIVE);
foreach (['the third failure', 'a failed trial'] as $cause) {
    $fail(CircuitBreakerState::INACTIVE);
    throws(ServiceUnavailableException::class, $pool->acquire(...));
    delay(slack(0.31));
}
$isDown = false;
$pool->with(fn () => same(CircuitBreakerState::RECOVERING, $pool->getState()));
same(CircuitBreakerState::ACTIVE, $pool->getState());
echo "ok\n";
?>
--EXPECT--
ok
