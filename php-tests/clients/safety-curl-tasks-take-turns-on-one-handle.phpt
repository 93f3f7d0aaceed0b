--TEST--
Safety curl tasks take turns on one handle
--EXTENSIONS--
curl
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$url = httpServer();
curl_setopt_array($curl = curl_init("$url/0.02/same"), [CURLOPT_RETURNTRANSFER => true, CURLOPT_PROXY => '']);
same(['same', 'same', 'same'], concurrently(3, fn () => curl_exec($curl)));
same(['0', '1', '2', '3'], concurrently(4, function ($number) use ($curl, $url) {
    curl_setopt($curl, CURLOPT_URL, "$url/0.02/$number");
    return curl_exec($curl);
}));
echo "ok\n";
?>
--EXPECT--
ok
