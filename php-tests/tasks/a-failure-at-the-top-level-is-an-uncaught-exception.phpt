--TEST--
A failure at the top level is an uncaught exception
--FILE--
<?php

use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

$others = 'register_shutdown_function(fn () => print("shutdown")); spawn(function () { try { delay(20); } finally { echo "cancelled "; } });';
[$code, $output] = script("$others spawn(fn () => throw new Exception('boom')); try { delay(20); } catch (Throwable) { echo 'caught'; }");
same([255, 1], [$code, preg_match('/^cancelled \s*Fatal error: Uncaught Exception: boom.*shutdown$/s', $output)], $output);

$handler = 'set_exception_handler(fn ($e) => print("handled {$e->getMessage()} "));';
same([255, 'handled boom shutdown'], script($handler . 'register_shutdown_function(fn () => print("shutdown")); $kept = spawn(fn () => throw new Exception("boom"));'));
echo "ok\n";
?>
--EXPECT--
ok
