--TEST--
A tls handshake yields and keeps its timeout
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$silent = stream_socket_server('tcp://127.0.0.1:0');
$address = stream_socket_get_name($silent, false);
$context = stream_context_create(['ssl' => ['cafile' => certificate()]]);
yields(fn ($seconds) => same(false, @stream_socket_client("tls://$address", timeout: $seconds, context: $context)));
yields(function ($seconds) use ($address, $context) {
    $stream = stream_socket_client("tcp://$address", timeout: $seconds, context: $context);
    same(false, @stream_socket_enable_crypto($stream, true, STREAM_CRYPTO_METHOD_TLS_CLIENT));
});
echo "ok\n";
?>
--EXPECT--
ok
