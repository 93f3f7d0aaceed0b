--TEST--
Safety a stream notifier may wait or throw
--FILE--
<?php

use Async\TimeoutException;

use function Async\delay;
use function Async\timeout;

require __DIR__ . '/../support/init.php';

$url = httpServer();
$get = fn ($text, $notifier) => file_get_contents("$url/0.02/$text", context: stream_context_create([], ['notification' => $notifier]));
same(['0', '1', '2'], concurrently(3, fn ($number) => $get($number, fn () => delay(0.005))));
concurrently(3, fn () => throws(DomainException::class, fn () => @$get('x', fn () => throw new DomainException())));
throws(TimeoutException::class, fn () => timeout(0.1, fn () => $get('x', fn () => delay(20))));
echo "ok\n";
?>
--EXPECT--
ok
