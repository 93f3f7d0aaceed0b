--TEST--
The example of the specification
--FILE--
<?php

use Async\Pool;
use Async\TimeoutException;

use function Async\async;
use function Async\delay;

require __DIR__ . '/../support/init.php';

final class Connection
{
    public static int $made = 0;
    public int $id;

    public function __construct()
    {
        $this->id = ++self::$made;
    }
}

async(function () {
    $pool = new Pool(fn () => new Connection(), 2);
    echo implode(',', concurrently(4, fn () => $pool->with(fn (Connection $c) => delay(0.01) ?? $c->id))), "\n";
    echo vsprintf('created %4$d, idle %1$d, busy %2$d', $pool->stats()), "\n";
    [$a, $b] = [$pool->acquire(), $pool->acquire()];
    throws(TimeoutException::class, fn () => $pool->acquire(0.01));
    $pool->release($a);
    $pool->discard($b);
    echo "discarded: {$pool->stats()['discarded']}\n";
});
?>
--EXPECT--
1,2,1,2
created 2, idle 2, busy 0
discarded: 1
