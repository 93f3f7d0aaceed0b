--TEST--
Accept yields and survives a timeout
--FILE--
<?php

use Async\TimeoutException;

use function Async\awaitAll;
use function Async\delay;
use function Async\spawn;
use function Async\timeout;

require __DIR__ . '/../support/init.php';

foreach (['tcp://127.0.0.1:0', 'unix://' . scratch() . '/socket'] as $address) {
    $server = stream_socket_server($address);
    within(1.0, fn () => throws(TimeoutException::class, fn () => timeout(0.05, fn () => stream_socket_accept($server, 20))));
    $acceptors = array_map(fn () => spawn(fn () => fgets(stream_socket_accept($server, 20))), range(1, 5));
    delay(0.02);
    foreach (range(1, 5) as $number) {
        fwrite(stream_socket_client(strtok($address, ':') . '://' . stream_socket_get_name($server, false)), "$number\n");
    }
    same("1\n2\n3\n4\n5\n", implode(awaitAll(...$acceptors)));
}
echo "ok\n";
?>
--EXPECT--
ok
