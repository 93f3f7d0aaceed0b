--TEST--
Scopes in a suspended fiber hang nothing
--FILE--
<?php

use function Async\async;
use function Async\await;
use function Async\delay;
use function Async\shield;
use function Async\spawn;
use function Async\timeout;

require __DIR__ . '/../support/init.php';

// The task ends first.
async(fn () => spawn(function () {
    ($GLOBALS['fiber'] = new Fiber(fn () => async(fn () => timeout(20, Fiber::suspend(...)))))->start();
    spawn(fn () => $GLOBALS['child'] = delay(0.01) ?? 'done');
}));
same('done', $child);

// A task that was spawned into the scope resumes the fiber.
foreach ([async(...), fn ($body) => timeout(20, $body)] as $scope) {
    ($fiber = new Fiber(fn () => $scope(Fiber::suspend(...))))->start();
    await(spawn($fiber->resume(...), 'value'));
    same('value', $fiber->getReturn());
}

// A task that cannot be cancelled waits for the owner of its scope.
$owner = spawn(function () use (&$owner) {
    async(fn () => spawn(fn () => shield(fn () => await($owner))));
});
throws(Async\DeadlockException::class, fn () => await($owner));
echo "ok\n";
?>
--EXPECT--
ok
