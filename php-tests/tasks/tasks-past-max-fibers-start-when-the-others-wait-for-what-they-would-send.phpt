--TEST--
Tasks past max fibers start when the others wait for what they would send
--INI--
async_pool.max_fibers=2
--FILE--
<?php

use function Async\{awaitAll, channel, spawn};

require __DIR__ . '/../support/init.php';

$channel = channel();
$receivers = array_map(fn () => spawn($channel->recv(...)), range(1, 6));
spawn(fn () => array_map($channel->send(...), range(1, 6)));
same(range(1, 6), awaitAll(...$receivers));
echo "ok\n";
?>
--EXPECT--
ok
