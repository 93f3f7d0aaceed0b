--TEST--
Safety an error handler may wait inside a call
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$seen = 0;
set_error_handler(function () use (&$seen) {
    usleep(5000);
    $seen++;
});
$port = freePort();
same([false, false, false], concurrently(3, fn () => file_get_contents("http://127.0.0.1:$port/")));
same([false, false, false], concurrently(3, fn () => fsockopen('127.0.0.1', $port)));
holds($seen >= 6);
echo "ok\n";
?>
--EXPECT--
ok
