--TEST--
Safety curl closing wakes the waiting task
--EXTENSIONS--
curl
--FILE--
<?php

use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

$url = httpServer();
curl_setopt($curl = curl_init("$url/20/text"), CURLOPT_PROXY, '');
$task = spawn(curl_exec(...), $curl);
delay(0.05);
// PHP 8.5 deprecates this function.
@curl_close($curl);
within(1.0, fn () => throws(Error::class, $task->await(...), 'closed'));
curl_multi_add_handle($multi = curl_multi_init(), $curl);
$task = spawn(function () use ($multi) {
    while (curl_multi_exec($multi, $running) === CURLM_OK && $running) {
        curl_multi_select($multi, 10);
    }
});
delay(slack(0.1));
curl_multi_close($multi);
within(1.0, fn () => throws(Error::class, $task->await(...), 'closed'));
echo "ok\n";
?>
--EXPECT--
ok
