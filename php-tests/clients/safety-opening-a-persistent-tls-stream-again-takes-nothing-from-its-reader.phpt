--TEST--
Safety opening a persistent TLS stream again takes nothing from its reader
--EXTENSIONS--
openssl
--FILE--
<?php

use function Async\awaitAll;
use function Async\delay;
use function Async\spawn;
use function Async\timeout;

require __DIR__ . '/../support/init.php';

$context = stream_context_create(['ssl' => ['local_cert' => certificate(), 'verify_peer' => false]]);
$server = stream_socket_server('tcp://127.0.0.1:0', context: $context);
$open = fn () => stream_socket_client('tcp://localhost:' . portOf($server), flags: STREAM_CLIENT_CONNECT | STREAM_CLIENT_PERSISTENT, context: $context);
[$stream, $peer] = [$open(), stream_socket_accept($server)];
same([true, true], awaitAll(
    spawn(stream_socket_enable_crypto(...), $stream, true, STREAM_CRYPTO_METHOD_TLS_CLIENT),
    spawn(stream_socket_enable_crypto(...), $peer, true, STREAM_CRYPTO_METHOD_TLS_SERVER),
));
$reader = spawn(fgets(...), $stream);
delay(0.02);
withoutSwitching(fn () => fwrite($peer, "line\n"));
same($stream, $open());
same("line\n", timeout(slack(2), $reader->await(...)));
echo "ok\n";
?>
--EXPECT--
ok
