--TEST--
Safety opening a persistent stream again leaves its reader alone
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
fwrite($peer, "first\nsecond\n");
$again = pfsockopen('127.0.0.1', portOf($server));
same(["second\n", "first\n"], [fgets($again), await($reader)]);
echo "ok\n";
?>
--EXPECT--
ok
