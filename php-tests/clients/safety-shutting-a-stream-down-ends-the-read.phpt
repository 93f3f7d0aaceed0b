--TEST--
Safety shutting a stream down ends the read
--FILE--
<?php

use function Async\awaitAll;
use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

$certificate = certificate();
$context = stream_context_create(['ssl' => ['local_cert' => $certificate, 'cafile' => $certificate, 'peer_name' => 'localhost']]);
$pair = function (string $transport) use ($context) {
    $server = stream_socket_server($transport === 'unix' ? 'unix://' . scratch() . '/socket' : "$transport://127.0.0.1:0", context: $context);
    $address = "$transport://" . stream_socket_get_name($server, false);
    return awaitAll(spawn(fn () => stream_socket_client($address, context: $context)), spawn(fn () => stream_socket_accept($server)));
};
foreach (['tcp', 'unix', 'tls'] as $transport) {
    [$near, $far] = $pair($transport);
    $reader = spawn(fn () => @fgets($near));
    delay(0.02);
    stream_socket_shutdown($near, STREAM_SHUT_RDWR);
    same(false, within(1.0, $reader->await(...)), $transport);
}
echo "ok\n";
?>
--EXPECT--
ok
