--TEST--
The driver passes Revolt's own tests
--SKIPIF--
<?php
require __DIR__ . '/skip.inc';
?>
--FILE--
<?php

use Revolt\EventLoop;

require __DIR__ . '/../support/init.php';
require __DIR__ . '/../support/event-loops.php';

$theirs = setting('EVENT_LOOPS_VENDOR') . '/revolt/event-loop/test';
same(Async\Bridge\Revolt\Driver::class, EventLoop::getDriver()::class);
foreach ([__DIR__ . '/revolt/OurDriverTest.php', "$theirs/EventLoopTest.php", "$theirs/FiberLocalTest.php"] as $file) {
    [$code, $output] = phpunit('--bootstrap', __DIR__ . '/../support/event-loops.php', $file);
    same([0, 1], [$code, preg_match('/^OK \(\d+ tests/m', $output)], substr($output, -1400));
}
echo "ok\n";
?>
--EXPECT--
ok
