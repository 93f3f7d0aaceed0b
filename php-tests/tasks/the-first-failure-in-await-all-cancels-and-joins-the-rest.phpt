--TEST--
The first failure in await all cancels and joins the rest
--FILE--
<?php

use function Async\awaitAll;
use function Async\delay;
use function Async\shield;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

$slow = spawn(function () {
    try {
        delay(20);
    } finally {
        shield(fn () => delay(0.01));
        throw new LengthException('second');
    }
});
$first = within(1, fn () => throws(DomainException::class, fn () => awaitAll($slow, spawn(fn () => throw new DomainException()))));
same([true, 'second'], [$slow->isDone(), $first->getPrevious()->getMessage()]);
echo "ok\n";
?>
--EXPECT--
ok
