--TEST--
Safety curl a copy made during a transfer works by itself
--EXTENSIONS--
curl
--FILE--
<?php

use function Async\awaitAll;
use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

curl_setopt_array($curl = curl_init(httpServer() . '/0.05/body'), [CURLOPT_RETURNTRANSFER => true, CURLOPT_PROXY => '', CURLOPT_HTTPHEADER => ['A: b']]);
$task = spawn(curl_exec(...), $curl);
suspend();
[$clone, $copy] = [clone $curl, curl_copy_handle($curl)];
unset($curl);
same(['body', 'body', 'body'], awaitAll($task, spawn(curl_exec(...), $clone), spawn(curl_exec(...), $copy)));
echo "ok\n";
?>
--EXPECT--
ok
