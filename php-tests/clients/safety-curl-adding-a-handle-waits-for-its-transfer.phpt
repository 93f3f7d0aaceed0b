--TEST--
Safety curl adding a handle waits for its transfer
--EXTENSIONS--
curl
--FILE--
<?php

use function Async\await;
use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

$server = stream_socket_server('tcp://127.0.0.1:0');
curl_setopt_array($curl = curl_init('http://127.0.0.1:' . portOf($server)), [CURLOPT_RETURNTRANSFER => true, CURLOPT_PROXY => '']);
$task = spawn(curl_exec(...), $curl);
fread($peer = stream_socket_accept($server), 4096);
fwrite($peer, "HTTP/1.0 200 OK\r\n\r\nfirst,");
delay(slack(0.03));
spawn(fn () => [fwrite($peer, 'second'), fclose($peer)]);
same(CURLM_OK, curl_multi_add_handle($multi = curl_multi_init(), $curl));
same('first,second', await($task));
echo "ok\n";
?>
--EXPECT--
ok
