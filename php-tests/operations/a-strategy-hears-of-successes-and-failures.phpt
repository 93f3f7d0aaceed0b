--TEST--
A strategy hears of successes and failures
--FILE--
<?php

use Async\CircuitBreakerState;
use Async\CircuitBreakerStrategy;
use Async\Pool;
use Async\ServiceUnavailableException;

use function Async\await;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

$strategy = new class implements CircuitBreakerStrategy {
    public array $heard = [];
    public mixed $source = null;
    public bool $isReady = false;

    public function reportSuccess(mixed $source): void
    {
        [$this->heard[], $this->source] = ['success', $source];
    }

    public function reportFailure(mixed $source, Throwable $error): void
    {
        [$this->heard[], $this->source] = [$error->getMessage(), $source];
    }

    public function shouldRecover(): bool
    {
        $this->heard[] = 'asked';
        return $this->isReady;
    }
};
$failing = null;
$hook = function (string $name) use (&$failing) {
    return function () use ($name, &$failing) {
        return $failing === $name ? throw new RuntimeException($name) : new stdClass();
    };
};
$pool = new Pool($hook('create'), 1, $hook('reset'), $hook('ping'));
$pool->setCircuitBreakerStrategy($strategy);
$failing = 'create';
throws(RuntimeException::class, $pool->acquire(...));
foreach ([null, 'ping', 'reset'] as $failing) {
    $pool->with(fn () => null);
}
$failing = null;
$pool->discard($pool->acquire());
same([['create', 'success', 'ping', 'success', 'reset'], $pool], [array_splice($strategy->heard, 0), $strategy->source]);

$pool->deactivate();
throws(ServiceUnavailableException::class, $pool->acquire(...));
$strategy->isReady = true;
$pool->with(fn () => same(CircuitBreakerState::RECOVERING, $pool->getState()));
$pool->setCircuitBreakerStrategy(null);
$pool->with(fn () => null);
same(['asked', 'asked', 'success'], array_splice($strategy->heard, 0));

Database::servers(function (Database $db) use ($strategy) {
    [$pool, $pdo] = [$db->pool(1), $db->pooled(1)];
    $pool->setCircuitBreakerStrategy($strategy);
    $pdo->getPool()->setCircuitBreakerStrategy($strategy);
    $lose = function (PDO $pdo) use ($db) {
        $pdo->beginTransaction();
        $db->kill($db->sessionOf($pdo));
        throws(PDOException::class, fn () => $pdo->query('select 1'));
    };
    foreach ([$pool->with(...), fn ($body) => await(spawn($body, $pdo))] as $use) {
        $use(fn ($pdo) => scalar($pdo, 'select 1'));
        $use($lose);
        same(['success', 'Async\Pool: a connection was lost'], array_splice($strategy->heard, 0));
    }
});
echo "ok\n";
?>
--EXPECT--
ok
