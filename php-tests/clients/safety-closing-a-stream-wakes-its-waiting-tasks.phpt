--TEST--
Safety closing a stream wakes its waiting tasks
--FILE--
<?php

use function Async\awaitAll;
use function Async\delay;
use function Async\spawn;
use function Async\suspend;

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
    $tasks = [spawn(fgets(...), $near), spawn(fread(...), $near, 1), spawn(fwrite(...), $near, str_repeat('x', 24 << 20))];
    delay(0.05);
    same(true, fclose($near));
    foreach ($tasks as $task) {
        within(1.0, fn () => throws(Error::class, $task->await(...)));
    }
}
$acceptor = spawn(stream_socket_accept(...), $server = stream_socket_server('tcp://127.0.0.1:0'), 20);
suspend();
fclose($server);
within(1.0, fn () => throws(Error::class, $acceptor->await(...), 'closed'));
echo "ok\n";
?>
--EXPECT--
ok
