--TEST--
A task that cannot start says why
--INI--
memory_limit=32M
--FILE--
<?php

use function Async\await;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

function nest()
{
    return await(spawn(nest(...)));
}

throws(Error::class, nest(...), 'Raise memory_limit');
same([0, 1], concurrently(2, fn ($number) => $number));
echo "ok\n";
?>
--EXPECT--
ok
