--TEST--
Safety a dead persistent stream that is replaced under its reader is closed
--FILE--
<?php

use function Async\await;
use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

$server = stream_socket_server('tcp://127.0.0.1:0');
[$stream, $peer] = [pfsockopen('127.0.0.1', portOf($server)), stream_socket_accept($server)];
$reader = spawn(fgets(...), $stream);
suspend();
stream_socket_shutdown($peer, STREAM_SHUT_WR);
$again = pfsockopen('127.0.0.1', portOf($server));
same([false, false], [await($reader), is_resource($stream)]);
fwrite($newPeer = stream_socket_accept($server), "new\n");
same(["new\n", ''], [fgets($again), stream_get_contents($peer)]);
echo "ok\n";
?>
--EXPECT--
ok
