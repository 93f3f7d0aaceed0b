--TEST--
Copying between streams yields
--FILE--
<?php

use function Async\awaitAll;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

$pair = fn () => stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, 0);
[[$in, $source], [$target, $out]] = [$pair(), $pair()];
$data = random_bytes(2 << 20);
$file = tmpfile();
fwrite($file, $data);
rewind($file);
$size = strlen($data);
holds([$size, $size, $data] === awaitAll(
    spawn(stream_copy_to_stream(...), $file, $in),
    spawn(stream_copy_to_stream(...), $source, $target, $size),
    spawn(stream_get_contents(...), $out, $size),
));
echo "ok\n";
?>
--EXPECT--
ok
