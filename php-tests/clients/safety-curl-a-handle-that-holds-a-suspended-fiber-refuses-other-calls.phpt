--TEST--
Safety curl a handle that holds a suspended Fiber refuses other calls
--EXTENSIONS--
curl
--FILE--
<?php

use function Async\await;
use function Async\spawn;
use function Async\suspend;

require __DIR__ . '/../support/init.php';

$url = httpServer();
$start = function () use ($url) {
    $curl = curl_init("$url/0/text");
    curl_setopt_array($curl, [CURLOPT_PROXY => '', CURLOPT_WRITEFUNCTION => fn ($curl, $text) => Fiber::suspend(strlen($text))]);
    $fiber = new Fiber(curl_exec(...));
    return [$curl, $fiber, $fiber->start($curl)];
};
$refuses = function ($curl, $fiber, $length) {
    throws(Error::class, fn () => curl_setopt($curl, CURLOPT_WRITEFUNCTION, fn () => 0), 'Fiber');
    throws(Error::class, fn () => curl_exec($curl), 'Fiber');
    $fiber->resume($length);
    same([true, true], [$fiber->getReturn(), curl_setopt($curl, CURLOPT_WRITEFUNCTION, fn () => 0)]);
};
await(spawn(fn () => $refuses(...$start())));
$refuses(...await(spawn($start)));
echo "ok\n";
?>
--EXPECT--
ok
