--TEST--
A capsule keeps the deferring of events to its task
--FILE--
<?php

use function Async\{awaitAll, delay, spawn};

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/laravel.php';

// Debian's versions of Laravel are older than Event::defer(), which sets this around its callback.
$events = new class extends Illuminate\Events\Dispatcher {
    public $deferringEvents = false;
};
laravelCapsule([])->setEventDispatcher($events);
$defer = function () use ($events) {
    $events->deferringEvents = true;
    delay(0.01);
    return $events->deferringEvents;
};
same([true, false], awaitAll(spawn($defer), spawn(fn () => $events->deferringEvents)));
echo "ok\n";
?>
--EXPECT--
ok
