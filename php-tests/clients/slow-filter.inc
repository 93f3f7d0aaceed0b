<?php

/** Turns text to upper case, and calls $pause before each piece. */
final class Slow extends php_user_filter
{
    public static Closure $pause;

    public function filter($in, $out, &$consumed, bool $closing): int
    {
        while ($bucket = stream_bucket_make_writeable($in)) {
            (self::$pause)();
            $bucket->data = strtoupper($bucket->data);
            $consumed += $bucket->datalen;
            stream_bucket_append($out, $bucket);
        }
        return PSFS_PASS_ON;
    }
}

stream_filter_register('slow', Slow::class);
