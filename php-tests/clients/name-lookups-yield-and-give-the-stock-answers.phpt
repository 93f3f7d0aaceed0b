--TEST--
Name lookups yield and give the stock answers
--FILE--
<?php

use function Async\spawn;

require __DIR__ . '/../support/init.php';

$server = stream_socket_server('tcp://127.0.0.1:0');
$lookups = [
    fn () => gethostbyname('localhost'),
    fn () => gethostbynamel('localhost'),
    fn () => gethostbyaddr('127.0.0.1'),
    fn () => stream_socket_get_name(stream_socket_client('tcp://localhost:' . portOf($server)), true),
];
foreach ($lookups as $number => $lookup) {
    $stock = $lookup();
    same(array_fill(0, 5, $stock), concurrently(5, fn () => $lookup()));
    $other = spawn(fn () => null);
    // An answer can come so soon that there is nothing to wait for, and does for long if the two threads share a core.
    for ($end = microtime(true) + slack(10); microtime(true) < $end && !$other->isDone();) {
        $lookup();
    }
    holds($other->isDone(), "lookup $number yields");
}
echo "ok\n";
?>
--EXPECT--
ok
