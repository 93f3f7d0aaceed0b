--TEST--
Safety a persistent stream that is closed under its reader opens anew
--FILE--
<?php

use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

$server = stream_socket_server('tcp://127.0.0.1:0');
$port = portOf($server);
$openers = [
    fn () => stream_socket_client("tcp://127.0.0.1:$port", $code, $text, 1, STREAM_CLIENT_CONNECT | STREAM_CLIENT_PERSISTENT),
    fn () => pfsockopen('127.0.0.1', $port),
];
foreach ($openers as $open) {
    [$stream, $peer] = [$open(), stream_socket_accept($server)];
    $reader = spawn(fgets(...), $stream);
    suspend();
    fclose($stream);
    $again = $open();
    throws(Error::class, $reader->await(...), 'closed');
    fwrite($newPeer = stream_socket_accept($server, slack(1)), "new\n");
    same(["new\n", ''], [fgets($again), stream_get_contents($peer)]);
}
echo "ok\n";
?>
--EXPECT--
ok
