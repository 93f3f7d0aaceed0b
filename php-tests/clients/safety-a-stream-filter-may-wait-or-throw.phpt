--TEST--
Safety a stream filter may wait or throw
--FILE--
<?php

use function Async\awaitAll;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

final class Slow extends php_user_filter
{
    public function filter($in, $out, &$consumed, bool $closing): int
    {
        while ($bucket = stream_bucket_make_writeable($in)) {
            usleep(10000);
            $bucket->data = $bucket->data === "broken\n" ? throw new DomainException('bad line') : strtoupper($bucket->data);
            stream_bucket_append($out, $bucket);
        }
        return PSFS_PASS_ON;
    }
}

stream_filter_register('slow', Slow::class);
concurrently(3, function ($number) {
    [$near, $far] = stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, 0);
    // PHP reads a filtered stream until it has a whole chunk.
    stream_set_chunk_size($near, 7);
    stream_filter_append($near, 'slow', STREAM_FILTER_READ);
    same(["LINE $number\n", 7], awaitAll(spawn(fgets(...), $near), spawn(fwrite(...), $far, "line $number\n")));
    fwrite($far, "broken\n");
    throws(DomainException::class, fn () => fgets($near));
});
echo "ok\n";
?>
--EXPECT--
ok
