--TEST--
A connect that hangs yields and keeps its timeout
--FILE--
<?php

require __DIR__ . '/../support/init.php';

// With its backlog full, the server leaves further connects unanswered.
$server = stream_socket_server('tcp://127.0.0.1:0', context: stream_context_create(['socket' => ['backlog' => 0]]));
$port = portOf($server);
for ($queued = []; $client = @stream_socket_client("tcp://127.0.0.1:$port", timeout: 0.1);) {
    $queued[] = $client;
}
yields(function ($seconds) use ($port) {
    same(false, @stream_socket_client("tcp://127.0.0.1:$port", $code, $message, $seconds));
    same(socket_strerror(SOCKET_ETIMEDOUT), $message);
});
yields(fn ($seconds) => same(false, @fsockopen('127.0.0.1', $port, timeout: $seconds)));
echo "ok\n";
?>
--EXPECT--
ok
