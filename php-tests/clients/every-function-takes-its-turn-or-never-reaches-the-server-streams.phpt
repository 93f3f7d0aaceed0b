--TEST--
Every function takes its turn or never reaches the server: streams
--FILE--
<?php

use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

require __DIR__ . '/turns.inc';

// Whatever has an untyped parameter of one of these names takes a stream, or something that leads to one.
$parameters = words('stream handle dir_handle socket from to stream_filter process stream_or_context');
$takesStream = fn ($name) => !str_contains($name, '::') && array_filter(
    (new ReflectionFunction($name))->getParameters(),
    fn ($parameter) => !$parameter->hasType() && in_array($parameter->name, $parameters),
);
[$takesItsTurn, $neverReaches] = classify(
    array_filter(array_merge(...array_map(namesOf(...), array_filter(['standard', 'hash', 'zlib'], extension_loaded(...)))), $takesStream),
    [
        ...words('read gets getc passthru seek write puts', 'f', 'gz'),
        ...words('fgetcsv fscanf rewind gzrewind fputcsv fprintf vfprintf fflush fsync fdatasync ftruncate readdir rewinddir hash_update_stream'),
        ...words('get_line get_contents copy_to_stream set_read_buffer set_chunk_size filter_append filter_prepend filter_remove', 'stream_'),
        ...words('accept recvfrom sendto enable_crypto', 'stream_socket_'),
    ],
    [
        ...words('feof gzeof ftell gztell fstat flock set_file_buffer socket_get_status proc_get_status proc_terminate'),
        ...words('get_meta_data supports_lock is_local isatty set_write_buffer socket_get_name context_get_options bucket_new', 'stream_'),
        ...words('set_timeout set_blocking', 'stream_', 'socket_'),
    ],
    // These end the other tasks' waits, and are tested by themselves.
    words('fclose gzclose pclose proc_close closedir stream_socket_shutdown'),
);

[$near, $far] = stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, 0);
$handles = ['stream_filter' => stream_filter_append($near, 'string.toupper', STREAM_FILTER_READ)];
$handles += array_fill_keys(words('stream dir_handle socket from to stream_or_context'), $near) + ['context' => hash_init('md5')];
$holders = [spawn(fgets(...), $near), spawn(fn () => @fwrite($near, str_repeat('x', 4 << 20)))];
suspend();
$received = fn () => withoutSwitching(fn () => strlen(stream_socket_recvfrom($far, 4 << 20, STREAM_PEEK)));
noneReaches($neverReaches, $handles, $received);
same([false, false], array_map(fn ($holder) => $holder->isDone(), $holders));
allWait($takesItsTurn, $handles, fn () => array_map(fn ($holder) => $holder->cancel(), $holders));
echo "ok\n";
?>
--EXPECT--
ok
