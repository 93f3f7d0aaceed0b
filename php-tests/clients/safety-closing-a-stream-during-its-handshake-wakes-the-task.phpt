--TEST--
Safety closing a stream during its handshake wakes the task
--FILE--
<?php

use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

$silent = stream_socket_server('tcp://127.0.0.1:0');
$stream = stream_socket_client('tcp://' . stream_socket_get_name($silent, false), context: stream_context_create(['ssl' => ['cafile' => certificate()]]));
$task = spawn(stream_socket_enable_crypto(...), $stream, true, STREAM_CRYPTO_METHOD_TLS_CLIENT);
delay(0.02);
fclose($stream);
within(1.0, fn () => throws(Error::class, $task->await(...), 'closed'));
echo "ok\n";
?>
--EXPECT--
ok
