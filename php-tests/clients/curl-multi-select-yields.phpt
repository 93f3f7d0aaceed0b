--TEST--
Curl multi select yields
--EXTENSIONS--
curl
--FILE--
<?php

require __DIR__ . '/../support/init.php';

$url = httpServer();
yields(function ($seconds) use ($url) {
    curl_setopt_array($curl = curl_init("$url/$seconds/text"), [CURLOPT_RETURNTRANSFER => true, CURLOPT_PROXY => '']);
    curl_multi_add_handle($multi = curl_multi_init(), $curl);
    while (curl_multi_exec($multi, $running) === CURLM_OK && $running) {
        curl_multi_select($multi, 10);
    }
    same('text', curl_multi_getcontent($curl));
});
echo "ok\n";
?>
--EXPECT--
ok
