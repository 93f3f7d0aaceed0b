--TEST--
The breaker heeds only the health of the server
--FILE--
<?php

use Async\CircuitBreakerState;
use Async\ConsecutiveFailures;

use function Async\delay;

require __DIR__ . '/../support/init.php';

$db = Database::named('pgsql');

// A mistake in a statement is no outage.
$pool = $db->pool();
$pool->setCircuitBreakerStrategy(new ConsecutiveFailures(1, 0.01));
throws(PDOException::class, fn () => $pool->with(fn (PDO $pdo) => $pdo->prepare('select ?, ?')->execute([1])), '08P01');
same(CircuitBreakerState::ACTIVE, $pool->getState());

// A trial that stays pinned closes the breaker too.
$pdo = $db->pooled();
$pool = $pdo->getPool();
$pool->setCircuitBreakerStrategy($strategy = new ConsecutiveFailures(1, 0.01));
$strategy->reportFailure($pool, new Exception());
delay(0.02);
$pdo->exec('set search_path = public');
same([1], concurrently(1, fn () => scalar($pdo, 'select 1')));

// An old failure does not undo deactivate().
$strategy->reportFailure($pool, new Exception());
$pool->activate();
$pool->deactivate();
delay(0.02);
throws(Async\ServiceUnavailableException::class, $pool->acquire(...));
echo "ok\n";
?>
--EXPECT--
ok
