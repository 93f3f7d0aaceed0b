--TEST--
Shutdown functions have the whole capacity after exit
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$code = <<<'PHP'
    $pdo = Database::named('pgsql')->pooled(1);
    [$pool, $mutex] = [new Pool(fn () => new stdClass(), 2), new Async\Mutex()];
    register_shutdown_function(function () use ($pdo, $pool, $mutex) {
        $mutex->lock();
        echo scalar($pdo, "select 'queried'"), ' ', count([$pool->acquire(), $pool->acquire()]);
    });
    $hold = function (Closure $meanwhile) use ($pool) {
        $object = $pool->acquire();
        try { $meanwhile(); } finally { $pool->release($object); }
    };
    spawn($hold, fn () => [$mutex->lock(), delay(20)]);
    spawn(fn () => $pdo->query('select 1'));
    $hold(fn () => await(spawn(fn () => exit(3))));
    PHP;
same([3, 'queried 2'], script($code));
echo "ok\n";
?>
--EXPECT--
ok
