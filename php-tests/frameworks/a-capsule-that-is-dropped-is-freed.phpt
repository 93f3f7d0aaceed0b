--TEST--
A capsule that is dropped is freed with its connection and its pool
--FILE--
<?php

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/laravel.php';

$capsule = new Async\Bridge\Laravel\Capsule();
$capsule->addConnection(laravelConnection(Database::named('sqlite'), ['pool' => true]));
$capsule->getConnection()->transaction(fn ($connection) => $connection->select('select 1'));
$parts = array_map(WeakReference::create(...), [$capsule->getConnection(), $capsule->getConnection()->getPdo(), $capsule->getContainer()]);
unset($capsule);
eventually(function () use ($parts) {
    gc_collect_cycles();
    inTask(fn () => null);
    return !array_filter($parts, fn (WeakReference $part) => $part->get());
});
echo "ok\n";
?>
--EXPECT--
ok
