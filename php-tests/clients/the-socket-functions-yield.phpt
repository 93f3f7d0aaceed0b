--TEST--
The socket functions yield
--EXTENSIONS--
sockets
--FILE--
<?php

use function Async\awaitAll;
use function Async\delay;
use function Async\spawn;
use function Async\suspend;
use function Async\timeout;

require __DIR__ . '/../support/init.php';

$pair = fn () => socket_create_pair(AF_UNIX, SOCK_STREAM, 0, $ends) ? $ends : [];
$reads = [
    fn ($socket) => socket_read($socket, 9),
    fn ($socket) => socket_read($socket, 9, PHP_NORMAL_READ),
    fn ($socket) => socket_recv($socket, $data, 3, MSG_WAITALL) ? $data : null,
    fn ($socket) => socket_recvfrom($socket, $data, 9, 0, $name) ? $data : null,
    function ($socket) {
        $message = ['buffer_size' => 9, 'controllen' => 64];
        return socket_recvmsg($socket, $message) ? $message['iov'][0] : null;
    },
    function ($socket) {
        [$read, $none] = [[$socket], null];
        return socket_select($read, $none, $none, null) === 1 ? socket_read($read[0], 9) : null;
    },
];
foreach ($reads as $number => $read) {
    [$near, $far] = $pair();
    throws(Async\TimeoutException::class, fn () => timeout(0.01, fn () => $read($near)));
    same(["ab\n", 3], awaitAll(spawn($read, $near), spawn(socket_write(...), $far, "ab\n")), "read $number");

    // The descriptor's number goes to another socket, which has data.
    $reader = spawn($read, $near);
    suspend();
    socket_close($near);
    array_map(fn ($socket) => socket_write($socket, "no\n"), $others = $pair());
    throws(Error::class, $reader->await(...), 'closed');
}

[$near, $far] = $pair();
$text = random_bytes(1 << 20);
foreach ([socket_write(...), fn ($socket, $text) => socket_sendmsg($socket, ['iov' => str_split($text, 300_000)])] as $write) {
    $receive = fn () => socket_recv($near, $data, 1 << 21, MSG_WAITALL) ? $data : null;
    same([1 << 20, 1 << 20, $text . strrev($text)], awaitAll(spawn($write, $far, $text), spawn($write, $far, strrev($text)), spawn($receive)));
}

socket_set_option($near, SOL_SOCKET, SO_RCVTIMEO, ['sec' => 0, 'usec' => 20_000]);
same([false, SOCKET_EAGAIN], [inTask(fn () => @socket_read($near, 1)), socket_last_error($near)]);
same([0, []], inTask(function () use ($near) {
    [$read, $none] = [[$near], null];
    return [socket_select($read, $none, $none, 0, 10_000), $read];
}));

// The rest of a line that was cut reaches nobody.
[$near, $far] = $pair();
socket_write($far, 'half');
throws(Async\TimeoutException::class, fn () => timeout(slack(0.02), fn () => $reads[1]($near)));
same([false, ''], [@socket_write($far, "\n"), socket_read($near, 9)]);

socket_bind($listener = socket_create(AF_INET, SOCK_STREAM, 0), '127.0.0.1');
socket_listen($listener);
socket_getsockname($listener, $host, $port);
throws(Async\TimeoutException::class, fn () => timeout(0.01, fn () => socket_accept($listener)));
$connect = fn (int $port) => @socket_connect($socket = socket_create(AF_INET, SOCK_STREAM, 0), 'localhost', $port) ? socket_read($socket, 9) : socket_last_error($socket);
same([2, 'hi', SOCKET_ECONNREFUSED], awaitAll(spawn(fn () => socket_write(socket_accept($listener), 'hi')), spawn($connect, $port), spawn($connect, freePort())));

// A peer that has hung up is no exceptional condition.
[[$lonely, $gone], [$near, $far]] = [$pair(), $pair()];
socket_close($gone);
[$read, $none, $except] = [[$near], null, [$lonely]];
spawn(fn () => [delay(0.01), socket_write($far, 'x')]);
same([1, [$near], []], [socket_select($read, $none, $except, 5.0), $read, $except]);
echo "ok\n";
?>
--EXPECT--
ok
