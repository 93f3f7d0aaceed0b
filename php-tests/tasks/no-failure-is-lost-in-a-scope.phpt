--TEST--
No failure is lost in a scope
--FILE--
<?php

use function Async\async;
use function Async\delay;
use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

$unreferenced = function () {
    spawn(fn () => delay(20));
    spawn(fn () => throw new DomainException());
    delay(20);
};
within(1, fn () => throws(DomainException::class, fn () => async($unreferenced)));

throws(DomainException::class, function () use (&$kept) {
    async(function () use (&$kept) {
        $kept = spawn(fn () => throw new DomainException());
    });
});

same('handled', async(function () {
    $late = spawn(fn () => throw new DomainException('handled'));
    delay(0.01);
    return throws(DomainException::class, $late->await(...))->getMessage();
}));

$both = throws(DomainException::class, fn () => async(function () {
    $unseen = spawn(fn () => throw new LengthException());
    suspend();
    throw new DomainException();
}));
holds($both instanceof DomainException && $both->getPrevious() instanceof LengthException);
echo "ok\n";
?>
--EXPECT--
ok
