--TEST--
A large write yields with and without a stream timeout
--FILE--
<?php

use Async\TimeoutException;

use function Async\awaitAll;
use function Async\spawn;
use function Async\timeout;

require __DIR__ . '/../support/init.php';

$certificate = certificate();
$context = stream_context_create(['ssl' => ['local_cert' => $certificate, 'cafile' => $certificate, 'peer_name' => 'localhost']]);
$pair = function (string $transport) use ($context) {
    $server = stream_socket_server($transport === 'unix' ? 'unix://' . scratch() . '/socket' : "$transport://127.0.0.1:0", context: $context);
    $address = "$transport://" . stream_socket_get_name($server, false);
    return awaitAll(spawn(fn () => stream_socket_client($address, context: $context)), spawn(fn () => stream_socket_accept($server)));
};
$data = random_bytes(12 << 20);
foreach (['tcp', 'unix', 'tls'] as $transport) {
    foreach ([-1, 30] as $seconds) {
        [$near, $far] = $pair($transport);
        stream_set_timeout($near, $seconds);
        [$written, $read] = awaitAll(spawn(fwrite(...), $near, $data), spawn(stream_get_contents(...), $far, strlen($data)));
        same(strlen($data), $written, "$transport, timeout $seconds");
        holds($read === $data);
        within(1.0, fn () => throws(TimeoutException::class, fn () => timeout(0.1, fn () => fwrite($near, $data . $data))));
    }
}
echo "ok\n";
?>
--EXPECT--
ok
