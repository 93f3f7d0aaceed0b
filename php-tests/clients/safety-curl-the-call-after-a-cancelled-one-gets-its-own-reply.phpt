--TEST--
Safety curl the call after a cancelled one gets its own reply
--EXTENSIONS--
curl
--FILE--
<?php

use Async\TimeoutException;

use function Async\timeout;

require __DIR__ . '/../support/init.php';

$url = httpServer();
curl_setopt_array($curl = curl_init("$url/2/cancelled"), [CURLOPT_RETURNTRANSFER => true, CURLOPT_PROXY => '']);
throws(TimeoutException::class, fn () => timeout(0.1, fn () => curl_exec($curl)));
curl_setopt($curl, CURLOPT_URL, "$url/0/own");
same('own', curl_exec($curl));
echo "ok\n";
?>
--EXPECT--
ok
