--TEST--
Receiving a datagram yields
--FILE--
<?php

use Async\TimeoutException;

use function Async\awaitAll;
use function Async\spawn;
use function Async\timeout;

require __DIR__ . '/../support/init.php';

$server = stream_socket_server('udp://127.0.0.1:0', flags: STREAM_SERVER_BIND);
$client = stream_socket_client('udp://' . stream_socket_get_name($server, false));
same(['ping', 4], awaitAll(spawn(stream_socket_recvfrom(...), $server, 100), spawn(stream_socket_sendto(...), $client, 'ping')));
within(1.0, fn () => throws(TimeoutException::class, fn () => timeout(0.05, fn () => stream_socket_recvfrom($server, 100))));
echo "ok\n";
?>
--EXPECT--
ok
