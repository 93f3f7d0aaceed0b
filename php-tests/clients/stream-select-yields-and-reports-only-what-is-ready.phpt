--TEST--
Stream select yields and reports only what is ready
--FILE--
<?php

use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

$pair = fn () => stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, 0);
[[$quiet, $unused], [$near, $far]] = [$pair(), $pair()];
yields(function ($seconds) use ($quiet) {
    [$read, $none] = [[$quiet], null];
    same(0, stream_select($read, $none, $none, 0, (int) ($seconds * 1e6)));
    same([], $read);
});
spawn(fn () => [delay(0.02), fwrite($far, 'x')]);
[$read, $none] = [['quiet' => $quiet, 'near' => $near], null];
same(1, stream_select($read, $none, $none, null));
same(['near' => $near], $read);
echo "ok\n";
?>
--EXPECT--
ok
