--TEST--
A non blocking stream never waits
--FILE--
<?php

use function Async\await;
use function Async\awaitAll;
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
    stream_set_blocking($near, false);
    $other = spawn(fn () => null);
    same('', fread($near, 10));
    same(false, feof($near));
    holds(fwrite($near, str_repeat('x', 24 << 20)) < 24 << 20);
    same(false, $other->isDone(), $transport);
    await($other);
}
echo "ok\n";
?>
--EXPECT--
ok
