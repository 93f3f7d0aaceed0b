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
// From PHPUnit 10 on, a data provider must be static, and a test cannot ask whether coverage is being collected.
$changes = ['public function provide' => 'public static function provide', '$this->getTestResultObject()->getCollectCodeCoverageInformation()' => 'false'];
$portable = strtr(file_get_contents("$theirs/Driver/DriverTest.php"), $changes);
$bootstrap = scratch() . '/bootstrap.php';
file_put_contents(dirname($bootstrap) . '/DriverTest.php', $portable);
file_put_contents($bootstrap, '<?php require ' . var_export(__DIR__ . '/../support/event-loops.php', true) . '; require __DIR__ . "/DriverTest.php";');
foreach ([__DIR__ . '/revolt/OurDriverTest.php', "$theirs/EventLoopTest.php", "$theirs/FiberLocalTest.php"] as $file) {
    [$code, $output] = phpunit('--bootstrap', $bootstrap, $file);
    // PHPUnit 11 deprecates annotations. Any other issue would be listed too.
    same([0, 1], [$code, preg_match('/^(OK \(\d+ tests|Tests: \d+, Assertions: \d+, PHPUnit Deprecations: \d+\.$)/m', $output)], substr($output, -1400));
}
echo "ok\n";
?>
--EXPECT--
ok
