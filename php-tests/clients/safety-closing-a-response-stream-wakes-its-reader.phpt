--TEST--
Safety closing a response stream wakes its reader
--FILE--
<?php

use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

$server = stream_socket_server('tcp://127.0.0.1:0');
$peer = spawn(function () use ($server) {
    fwrite($client = stream_socket_accept($server), "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n5\r\nab");
    return $client;
});
$response = fopen('http://127.0.0.1:' . portOf($server), 'r');
$reader = spawn(stream_get_contents(...), $response);
delay(0.02);
fclose($response);
within(1.0, fn () => throws(Error::class, $reader->await(...), 'closed'));
echo "ok\n";
?>
--EXPECT--
ok
