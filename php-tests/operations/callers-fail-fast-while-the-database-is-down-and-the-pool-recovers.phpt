--TEST--
Callers fail fast while the database is down and the pool recovers
--FILE--
<?php

use Async\CircuitBreakerState;
use Async\ConsecutiveFailures;
use Async\Pool;
use Async\ServiceUnavailableException;

use function Async\await;
use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

Database::servers(function (Database $shared) {
    [$folder, $settings] = privateServer($shared->driver);
    $db = Database::named($shared->driver, $settings);
    [$own, $explicit, $pdo] = [new Pool(fn () => $db->plain(), 3), $db->pool(3), $db->pooled(3)];
    [$pools, $uses] = [[$own, $explicit, $pdo->getPool()], [$own->with(...), $explicit->with(...), fn ($body) => $body($pdo)]];
    foreach ($pools as $pool) {
        $pool->configure(min: 2)->setCircuitBreakerStrategy(new ConsecutiveFailures(3, 0.2));
    }
    $load = (object) ['isOn' => true, 'served' => [], 'refused' => []];
    $workers = spawn(concurrently(...), 15, function (int $number) use ($uses, $load) {
        while ($load->isOn) {
            try {
                same($number, (int) $uses[$number % 3](fn ($pdo) => scalar($pdo, "select $number")));
                $load->served[$number] = true;
            } catch (ServiceUnavailableException) {
                $load->refused[$number] = true;
            } catch (PDOException) {
            }
            delay(0.01);
        }
    });
    try {
        eventually(fn () => count($load->served) === 15);
        controlServer($db->driver, 'stop', $folder);
        $load->refused = [];
        eventually(fn () => count($load->refused) === 15);
        foreach ($uses as $use) {
            within(0.5, fn () => throws(RuntimeException::class, fn () => $use(fn ($pdo) => scalar($pdo, 'select 1'))));
        }
        $load->served = [];
        controlServer($db->driver, 'start', $folder);
        eventually(fn () => count($load->served) === 15, 5.0);
    } finally {
        $load->isOn = false;
        await($workers);
    }
    foreach ($pools as $pool) {
        eventually(fn () => $pool->idleCount() >= 2 && $pool->activeCount() === 0);
        same([CircuitBreakerState::ACTIVE, 0], [$pool->getState(), $pool->stats()['waiting']]);
        $pool->close();
    }
});
echo "ok\n";
?>
--EXPECT--
ok
