--TEST--
Stream reads yield over tcp unix sockets and tls
--FILE--
<?php

use function Async\async;
use function Async\await;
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
$reads = [
    fn ($stream) => trim(fread($stream, 10)),
    fn ($stream) => trim(fgets($stream)),
    fn ($stream) => fgetc($stream),
    fn ($stream) => fgetcsv($stream, escape: '')[0],
    fn ($stream) => fscanf($stream, '%s')[0],
    fn ($stream) => stream_get_line($stream, 10, "\n"),
    fn ($stream) => stream_get_contents($stream, 1),
];
foreach (['tcp', 'unix', 'tls'] as $transport) {
    yields(function ($seconds) use ($pair, $transport) {
        [$near, $far] = $pair($transport);
        async(function () use ($near, $far, $seconds) {
            spawn(fn () => [delay($seconds), fwrite($far, 'x')]);
            same('x', fread($near, 10));
        });
    });
    foreach ($reads as $number => $read) {
        [$near, $far] = $pair($transport);
        $reader = spawn($read, $near);
        delay(0.01);
        fwrite($far, "x\n");
        same('x', await($reader), "read $number over $transport");
    }
}
echo "ok\n";
?>
--EXPECT--
ok
