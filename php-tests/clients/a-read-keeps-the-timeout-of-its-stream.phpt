--TEST--
A read keeps the timeout of its stream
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
    within(1.5, fn () => concurrently(10, function () use ($pair, $transport) {
        [$near, $far] = $pair($transport);
        stream_set_timeout($near, 0, 200000);
        $start = hrtime(true);
        same(false, fgets($near));
        holds(hrtime(true) - $start > 0.19e9, 'not early');
        same(true, stream_get_meta_data($near)['timed_out'], $transport);
        fwrite($far, "late\n");
        same("late\n", fgets($near), $transport);
    }));
}
echo "ok\n";
?>
--EXPECT--
ok
