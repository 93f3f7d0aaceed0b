--TEST--
Curl exec yields and keeps its timeout
--EXTENSIONS--
curl
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$certificate = certificate();
foreach ([httpServer(), httpServer($certificate)] as $url) {
    $get = function (string $path, array $options = []) use ($url, $certificate) {
        curl_setopt_array($curl = curl_init("$url/$path"), $options + [CURLOPT_RETURNTRANSFER => true, CURLOPT_CAINFO => $certificate, CURLOPT_PROXY => '']);
        return [curl_exec($curl), curl_errno($curl)];
    };
    yields(fn ($seconds) => same(['text', 0], $get("$seconds/text")));
    yields(fn ($seconds) => same([false, CURLE_OPERATION_TIMEDOUT], $get('30/text', [CURLOPT_TIMEOUT_MS => (int) ($seconds * 1000)])));
}
echo "ok\n";
?>
--EXPECT--
ok
