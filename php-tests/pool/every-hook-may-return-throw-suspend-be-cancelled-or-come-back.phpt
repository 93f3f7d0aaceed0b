--TEST--
Every hook may return throw suspend be cancelled or come back
--FILE--
<?php

use Async\CancelledException;
use Async\Pool;
use Async\PoolException;
use Async\Task;

use function Async\await_all;
use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

foreach (['factory', 'ping', 'reset', 'close'] as $hook) {
    foreach (['returns', 'throws', 'suspends', 'is cancelled', 'comes back', 'closes the pool'] as $outcome) {
        [$made, $closed, $armed, $error] = [0, [], false, new DomainException('hook')];
        $run = function (string $name) use ($hook, $outcome, $error, &$armed, &$pool) {
            if ($name === $hook && $armed) {
                $armed = false;
                match ($outcome) {
                    'returns' => null,
                    'throws' => throw $error,
                    'suspends' => delay(0.001),
                    'is cancelled' => [Task::current()->cancel(), delay(0.001)],
                    'comes back' => $pool->with(fn () => $pool->stats()),
                    'closes the pool' => $pool->close(),
                };
            }
        };
        $make = function () use ($run, &$made) {
            $run('factory');
            return (object) ['number' => ++$made];
        };
        $pool = new Pool($make, 2, fn () => $run('reset'), fn () => $run('ping'), close: function ($object) use ($run, &$closed) {
            $closed[] = $object->number;
            $run('close');
        });
        $hook === 'ping' && $pool->with('is_object');
        $armed = true;
        $warned = warnings(function () use ($pool, $hook, &$errors) {
            $errors = await_all([spawn(fn () => $pool->{$hook === 'close' ? 'discard' : 'release'}($pool->acquire()))])[1];
        });

        $case = "$hook $outcome";
        $expected = match ($case) {
            'factory throws' => [DomainException::class],
            'factory is cancelled', 'ping is cancelled' => [CancelledException::class],
            'factory closes the pool', 'ping closes the pool' => [PoolException::class],
            default => [],
        };
        same([false, $expected, (int) ($case === 'close throws')], [$armed, array_map(get_class(...), $errors), count($warned)], $case);
        $drops = $hook === 'close' || $outcome === 'closes the pool' || in_array($case, ['ping throws', 'ping is cancelled', 'reset throws']);
        same([0, 0, $drops], [$pool->activeCount(), $pool->stats()['waiting'], $closed !== []], $case);
        $pool->isClosed() || array_map($pool->release(...), [$pool->acquire(0), $pool->acquire(0)]);
        $pool->close();
        sort($closed);
        same([range(1, $made), $made], [$closed, $pool->stats()['discarded']], $case);
    }
}
echo "ok\n";
?>
--EXPECT--
ok
