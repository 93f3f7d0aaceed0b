--TEST--
Safety one task reads a stream while another writes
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
$data = random_bytes(1 << 20) . str_repeat('x', 5 << 20);
foreach (['tcp', 'unix', 'tls'] as $transport) {
    [$near, $far] = $pair($transport);
    $readers = array_map(fn ($stream) => spawn(stream_get_contents(...), $stream, strlen($data)), [$near, $far]);
    same([strlen($data), strlen($data)], awaitAll(spawn(fwrite(...), $near, $data), spawn(fwrite(...), $far, $data)));
    holds(awaitAll(...$readers) === [$data, $data], $transport);
    same(true, stream_get_meta_data($near)['blocked'], $transport);
    same(["end\n", 4], awaitAll(spawn(fgets(...), $near), spawn(fwrite(...), $far, "end\n")));
}
echo "ok\n";
?>
--EXPECT--
ok
