--TEST--
Safety curl closing its file leaves the transfer alone
--EXTENSIONS--
curl
--FILE--
<?php

use function Async\await;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

$server = stream_socket_server('tcp://127.0.0.1:0');
$file = fopen($path = scratch() . '/download', 'w');
curl_setopt_array($curl = curl_init('http://127.0.0.1:' . portOf($server)), [CURLOPT_FILE => $file, CURLOPT_PROXY => '']);
$task = spawn(curl_exec(...), $curl);
$peer = stream_socket_accept($server);
fread($peer, 4096);
fclose($file);
fwrite($peer, "HTTP/1.0 200 OK\r\n\r\n" . str_repeat('x', 20000));
fclose($peer);
same(true, await($task));
same(str_repeat('x', 20000), file_get_contents($path));
echo "ok\n";
?>
--EXPECT--
ok
