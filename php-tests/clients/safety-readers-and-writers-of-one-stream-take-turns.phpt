--TEST--
Safety readers and writers of one stream take turns
--FILE--
<?php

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
    $lines = array_map(fn ($letter) => str_repeat($letter, 2 << 20) . "\n", ['a', 'b', 'c']);
    $writers = array_map(fn ($line) => spawn(fwrite(...), $near, $line), $lines);
    holds($lines === concurrently(3, fn () => fgets($far)), $transport);
    awaitAll(...$writers);
}
echo "ok\n";
?>
--EXPECT--
ok
