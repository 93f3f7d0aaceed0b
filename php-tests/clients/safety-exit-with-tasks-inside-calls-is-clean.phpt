--TEST--
Safety exit with tasks inside calls is clean
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$url = httpServer();
same([3, 'end'], script('$url = ' . var_export($url, true) . ';' . <<<'PHP'
    [$near, $far] = stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, 0);
    spawn(fgets(...), $near);
    spawn(fwrite(...), $near, str_repeat('x', 4 << 20));
    spawn(file_get_contents(...), "$url/20/x");
    spawn(sleep(...), 20);
    delay(0.1);
    echo 'end';
    exit(3);
    PHP));
echo "ok\n";
?>
--EXPECT--
ok
