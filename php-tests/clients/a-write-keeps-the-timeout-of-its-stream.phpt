--TEST--
A write keeps the timeout of its stream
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
$data = str_repeat('x', 24 << 20);
foreach (['tcp', 'unix', 'tls'] as $transport) {
    [$near, $far] = $pair($transport);
    stream_set_timeout($near, 0, 200000);
    $writer = spawn(fn () => @fwrite($near, $data));
    delay(0.02);
    same(false, $writer->isDone(), $transport);
    holds(within(2.0, $writer->await(...)) < strlen($data));
    same(true, stream_get_meta_data($near)['timed_out'], $transport);
}
echo "ok\n";
?>
--EXPECT--
ok
