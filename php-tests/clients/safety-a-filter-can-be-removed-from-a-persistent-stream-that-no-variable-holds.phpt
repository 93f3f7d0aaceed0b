--TEST--
Safety a filter can be removed from a persistent stream that no variable holds
--FILE--
<?php

use function Async\await;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

$server = stream_socket_server('tcp://127.0.0.1:0');
$open = fn () => pfsockopen('127.0.0.1', portOf($server));
$filter = stream_filter_append($open(), 'string.toupper', STREAM_FILTER_WRITE);
holds(await(spawn(stream_filter_remove(...), $filter)));
fwrite($open(), "plain\n");
same("plain\n", fgets(stream_socket_accept($server)));
echo "ok\n";
?>
--EXPECT--
ok
