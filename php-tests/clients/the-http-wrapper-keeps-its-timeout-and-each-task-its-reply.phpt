--TEST--
The http wrapper keeps its timeout and each task its reply
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$url = httpServer();
yields(fn ($seconds) => same(false, @file_get_contents("$url/20/x", context: stream_context_create(['http' => ['timeout' => $seconds]]))));
concurrently(5, function ($number) use ($url) {
    $stream = fopen("$url/0.0" . (9 - $number) . '/' . str_repeat('x', $number + 1), 'r');
    holds(in_array('Content-Length: ' . ($number + 1), stream_get_meta_data($stream)['wrapper_data']));
    same(str_repeat('x', $number + 1), stream_get_contents($stream));
});
echo "ok\n";
?>
--EXPECT--
ok
