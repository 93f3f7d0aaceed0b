--TEST--
Safety curl changing a handle waits for its transfer
--EXTENSIONS--
curl
--FILE--
<?php

use function Async\await;
use function Async\delay;
use function Async\spawn;

require __DIR__ . '/../support/init.php';

$url = httpServer();
foreach ([curl_reset(...), fn ($curl) => curl_setopt($curl, CURLOPT_HTTPHEADER, ['Other: 1']), fn ($curl) => curl_multi_add_handle(curl_multi_init(), $curl)] as $change) {
    curl_setopt_array($curl = curl_init("$url/0.1/own"), [CURLOPT_RETURNTRANSFER => true, CURLOPT_PROXY => '', CURLOPT_HTTPHEADER => ['First: 1']]);
    $task = spawn(curl_exec(...), $curl);
    delay(0.02);
    $change($curl);
    same('own', await($task));
}
echo "ok\n";
?>
--EXPECT--
ok
