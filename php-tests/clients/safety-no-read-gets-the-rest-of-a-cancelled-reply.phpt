--TEST--
Safety no read gets the rest of a cancelled reply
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
foreach (['tcp', 'unix', 'tls'] as $transport) {
    [$near, $far] = $pair($transport);
    fwrite($far, 'half of ');
    throws(TimeoutException::class, fn () => timeout(0.05, fn () => fgets($near)));
    @fwrite($far, "a reply\n");
    same(false, within(1.0, fn () => @fgets($near)), $transport);
    holds(feof($near));
}
echo "ok\n";
?>
--EXPECT--
ok
