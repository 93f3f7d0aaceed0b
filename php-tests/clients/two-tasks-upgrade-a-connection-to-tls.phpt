--TEST--
Two tasks upgrade a connection to tls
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
[$near, $far] = $pair('tcp');
same([true, true], awaitAll(
    spawn(stream_socket_enable_crypto(...), $near, true, STREAM_CRYPTO_METHOD_TLS_CLIENT),
    spawn(stream_socket_enable_crypto(...), $far, true, STREAM_CRYPTO_METHOD_TLS_SERVER),
));
same(["secret\n", 7], awaitAll(spawn(fgets(...), $far), spawn(fwrite(...), $near, "secret\n")));
holds(stream_get_meta_data($near)['blocked']);
echo "ok\n";
?>
--EXPECT--
ok
