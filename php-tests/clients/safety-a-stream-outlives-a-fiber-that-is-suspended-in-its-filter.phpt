--TEST--
Safety a stream outlives a Fiber that is suspended in its filter
--FILE--
<?php

use function Async\await;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

final class Slow extends php_user_filter
{
    public function filter($in, $out, &$consumed, bool $closing): int
    {
        while ($bucket = stream_bucket_make_writeable($in)) {
            Fiber::suspend();
            $bucket->data = strtoupper($bucket->data);
            $consumed += $bucket->datalen;
            stream_bucket_append($out, $bucket);
        }
        return PSFS_PASS_ON;
    }
}

stream_filter_register('slow', Slow::class);
[$near, $far] = stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, 0);
stream_filter_append($near, 'slow', STREAM_FILTER_WRITE);
$fiber = new Fiber(fn () => fwrite($near, "line\n"));
await(spawn(fn () => $fiber->start()));
await(spawn(fn () => fclose($near)));
same(false, is_resource($near));
$fiber->resume();
same("LINE\n", stream_get_contents($far));
echo "ok\n";
?>
--EXPECT--
ok
