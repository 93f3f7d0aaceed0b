--TEST--
Safety curl callbacks may wait or throw
--EXTENSIONS--
curl
--FILE--
<?php

use Async\TimeoutException;

use function Async\delay;
use function Async\timeout;

require __DIR__ . '/../support/init.php';

$url = httpServer();
$get = function (string $text, Closure $onData) use ($url) {
    curl_setopt_array($curl = curl_init("$url/0.02/$text"), [CURLOPT_PROXY => '', CURLOPT_WRITEFUNCTION => fn ($curl, $data) => [$onData($data), strlen($data)][1]]);
    return curl_exec($curl);
};
concurrently(3, function ($number) use ($get, $url) {
    same(true, $get("text$number", function ($data) use (&$seen, $url) {
        delay(0.01);
        $seen .= $data . file_get_contents("$url/0/inner");
    }));
    same("text{$number}inner", $seen);
    throws(DomainException::class, fn () => $get('x', fn () => throw new DomainException()));
});
within(1.5, fn () => throws(TimeoutException::class, fn () => timeout(slack(0.2), fn () => $get('x', fn () => delay(20)))));
echo "ok\n";
?>
--EXPECT--
ok
